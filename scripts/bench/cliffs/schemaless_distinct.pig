rows = LOAD '$IN';
result = FOREACH (GROUP (DISTINCT rows) ALL) GENERATE COUNT($1);
STORE result INTO '$OUT';
