from java.time import LocalDate
from pig_util import outputSchema


@outputSchema("weekday:chararray")
def weekday(time):
    return LocalDate.parse(time[:10].replace(".", "-")).getDayOfWeek().name()
