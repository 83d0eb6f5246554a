//! The prompt, through a real pseudo-terminal, and in the modules, what is most often typed at it.

mod assert_rows;
mod chart;
mod help;
mod order_by;
mod queries;
mod show;
mod statistics;
mod summary;

use rexpect::process::WaitStatus;
use rexpect::session::{PtySession, spawn_command};

use unicode_width::UnicodeWidthStr;

use crate::sandbox::{PIG, Sandbox, TINY_BATCHES, TINY_MEMORY, project_path};

/// Options under which a script must give the same result.
const MODES: [&[&str]; 4] = [&[], TINY_BATCHES, TINY_MEMORY, &["-optimizer_off", "all"]];

#[track_caller]
fn assert_fits(text: &str, width: usize) {
    for line in text.lines() {
        assert!(line.width() <= width, "a line is wider than {width}:\n{text}");
        assert!(!line.contains(char::is_control), "{line:?}");
    }
}

struct Grunt(PtySession);

impl Grunt {
    fn start(sandbox: &Sandbox) -> Grunt {
        Grunt::start_with(sandbox, &[], "grunt> ")
    }

    fn start_with(sandbox: &Sandbox, arguments: &[&str], prompt: &str) -> Grunt {
        std::fs::create_dir_all(sandbox.path("home")).unwrap();
        let mut command = sandbox.command_for(PIG);
        command.args(arguments).env("TERM", "xterm").env_remove("NO_COLOR").stdin(std::process::Stdio::inherit());
        let mut grunt = Grunt(spawn_command(command, Some(60_000)).unwrap());
        grunt.sees(prompt);
        grunt
    }

    #[track_caller]
    fn sees(&mut self, text: &str) {
        // rexpect makes a character of each byte.
        self.0.exp_string(&String::from_iter(text.bytes().map(char::from))).unwrap();
    }

    fn types(&mut self, keys: &str) {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
    }

    /// Types a statement, and waits for `reply` and then for the editor to take the terminal again.
    #[track_caller]
    fn enters(&mut self, keys: &str, reply: &str) {
        self.types(&format!("{keys}\r"));
        self.sees("\x1b[?2004l");
        self.sees(reply);
        self.sees("\x1b[?2004h");
    }

    fn quits(mut self) {
        self.types("\x04");
        self.0.exp_eof().unwrap();
        assert!(matches!(self.0.process().wait(), Ok(WaitStatus::Exited(_, 0))));
    }
}

const STAFF: &str = "staff = LOAD 'data/staff.tsv' AS (id:int, name:chararray, dept:int);";

#[test]
fn a_statement_may_take_several_lines_and_a_failed_one_changes_nothing() {
    let sandbox = Sandbox::new();
    let mut grunt = Grunt::start(&sandbox);
    grunt.enters(STAFF, "");
    grunt.enters("n = FOREACH (GROUP staff ALL) {\rsales = FILTER staff BY dept == 10;\rGENERATE COUNT(sales);\r}", "");
    grunt.enters("n = FILTER staff BY nme == 'Bo';", "did you mean `name`?");
    grunt.enters("dump n", "(3)");
    grunt.enters("STORE n INTO 'out';", "stored 1 row in out");
    assert_eq!(sandbox.stored("out"), "3\n");
    grunt.quits();
}

#[test]
fn keywords_are_coloured_and_tab_completes_each_kind_of_name() {
    let sandbox = Sandbox::new();
    let mut grunt = Grunt::start(&sandbox);
    grunt.types("staff = LOAD ");
    grunt.sees("\x1b[1;34mLOAD\x1b[0m");
    grunt.enters("'da\tst\t' AS (id:int, name:chara\t);", "");
    grunt.enters("loud = FOREA\t sta\t GENERATE UPP\t(na\t);", "");
    grunt.enters("DUMP lo\t;", "(FLO)");
    grunt.quits();
}

#[test]
fn ctrl_c_stops_a_job_that_shows_progress_and_keeps_the_session() {
    let sandbox = Sandbox::with("n", "1\n".repeat(5000));
    let mut grunt = Grunt::start(&sandbox);
    grunt.enters(
        &format!("{STAFF} a = LOAD 'n'; b = LOAD 'n'; c = LOAD 'n'; x = FILTER (CROSS a, b, c) BY $0 != $2;"),
        "",
    );
    grunt.types("STORE x INTO 'out';\r");
    grunt.sees(" tasks");
    grunt.types("\x03");
    grunt.sees("interrupted");
    grunt.sees("\x1b[?2004h");
    grunt.types("half a statement\x03");
    grunt.sees("\x1b[?2004h");
    grunt.enters("DUMP staff;", "(9,ada,50)");
    grunt.quits();
    assert_eq!(sandbox.list(""), ["data", "home", "n"]);
}

#[test]
fn history_lasts_from_one_session_to_the_next() {
    let sandbox = Sandbox::new();
    let mut grunt = Grunt::start(&sandbox);
    grunt.enters(&format!("{STAFF} DESCRIBE staff;"), "staff: {id: int");
    grunt.quits();
    let mut grunt = Grunt::start(&sandbox);
    grunt.enters("\x1b[A", "staff: {id: int");
    grunt.quits();
}

#[test]
fn a_statement_without_its_semicolon_says_so_and_runs_at_an_empty_line() {
    let sandbox = Sandbox::new();
    let mut grunt = Grunt::start(&sandbox);
    grunt.types("rows = LOAD 'data/staff.tsv' AS (id:int)\r");
    grunt.sees("the statement goes on");
    grunt.enters("", "");
    grunt.enters("describe rows", "rows: {id: int}");
    grunt.enters("help join", "JOIN rows BY name");
    grunt.types("exit\r");
    grunt.0.exp_eof().unwrap();
}

#[test]
fn later_lines_have_a_prompt_and_completion_and_are_one_entry_in_the_history() {
    let sandbox = Sandbox::new();
    let mut grunt = Grunt::start(&sandbox);
    grunt.enters(STAFF, "");

    grunt.types("DUMP (FOREACH (LIMIT staff 1)\r");
    grunt.sees("    >> ");
    grunt.enters("GENERATE UPPER(na\t));", "(ADA)");
    grunt.enters("\x1b[A", "(ADA)");
    grunt.quits();
}

#[test]
fn tab_completes_in_queries_charts_and_help() {
    let sandbox = Sandbox::new();
    let mut grunt = Grunt::start(&sandbox);
    grunt.enters(&format!("{STAFF} DEFINE AutoStorage PigStorage();"), "");

    grunt.enters("sql SELECT max(dep\t) FROM sta\t;", " 50 ");
    grunt.enters("chart sta\t nam\t", "rows by name");
    grunt.enters("show data/sta\t 1", "5200.5");
    grunt.enters("help pig.disp\t", "from 30");
    grunt.quits();
}

#[test]
fn an_unknown_word_is_reported_at_once_and_lines_that_were_typed_ahead_all_run() {
    let sandbox = Sandbox::new();
    let mut grunt = Grunt::start(&sandbox);
    grunt.types(&format!("{STAFF}\rsumary staff\rwhat's this\rdescribe staff\r"));
    grunt.sees("did you mean `summary`?");
    grunt.sees("this string has no closing quote");
    grunt.sees("staff: {id: int");
    grunt.sees("\x1b[?2004h");
    grunt.enters("show (LIMIT staff 1)", "not an operator");
    grunt.quits();

    let mut hive = Grunt::start_with(&sandbox, &["hive"], "hive (default)> ");
    hive.enters("selcet 1", "selcet");
    hive.enters("select\r6 * 7;", "42");
    hive.quits();
}

#[test]
fn tables_are_as_wide_as_the_terminal_and_a_query_gets_one() {
    let sandbox = Sandbox::with("long", "x".repeat(200));
    std::fs::create_dir_all(sandbox.path("home")).unwrap();
    let mut command = sandbox.command_for("bash");
    command.args(["-c", &format!("stty cols 50 rows 24; exec {PIG}")]).env("TERM", "xterm");
    command.stdin(std::process::Stdio::inherit());

    let mut grunt = Grunt(spawn_command(command, Some(60_000)).unwrap());
    grunt.sees("grunt> ");
    grunt.enters("a = LOAD 'long' AS (text); show a", &format!("│ {}… │", "x".repeat(45)));
    grunt.enters("sql SELECT length(text) AS n FROM a;", "│ 200 │");
    grunt.quits();
}

#[test]
fn the_page_about_the_prompt_prints_what_it_shows() {
    let page = std::fs::read_to_string(project_path("docs/prompt.md")).unwrap();
    let blocks = |kind: &str| page.split("```").filter_map(|block| block.strip_prefix(kind)).collect::<String>();

    let sandbox = Sandbox::new();
    sandbox.copy_from_project("examples", "examples");
    assert_eq!(sandbox.run(&blocks("pig\n")).output(), blocks("output\n"));
}

#[test]
fn the_hive_prompt_shows_its_database_and_completes_tables_and_columns() {
    let sandbox = Sandbox::new();
    let mut hive = Grunt::start_with(&sandbox, &["hive"], "hive (default)> ");
    hive.enters("CREATE DATABASE farm; USE farm;", "");
    hive.sees("hive (farm)> ");
    hive.enters("CREATE TABLE piglets\r(weight INT);", "");
    hive.enters("INSERT INTO pigl\t VALUES (40 + 2);", "stored 1 row in warehouse/farm.db/piglets");
    hive.enters("SELECT wieght FROM piglets;", "did you mean `weight`?");
    hive.enters("SELECT weig\t FROM piglets;", "42");
    hive.quits();
}
