from java.time import LocalDate


@outputSchema("weekday:chararray")
def weekday(time):
    return LocalDate.parse(time[:10].replace(".", "-")).getDayOfWeek().name()
