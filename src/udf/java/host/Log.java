package tamworth;

import org.apache.log4j.AppenderSkeleton;
import org.apache.log4j.spi.LoggingEvent;

/** Prints what is logged. log4j's own appender and layout are slow to set up. */
public final class Log extends AppenderSkeleton {
    @Override
    protected void append(LoggingEvent event) {
        String logger = event.getLoggerName();
        String source = logger.substring(logger.lastIndexOf('.') + 1);
        System.err.println(event.getLevel() + " " + source + ": " + event.getRenderedMessage());
        if (event.getThrowableInformation() != null) {
            System.err.println(String.join("\n", event.getThrowableStrRep()));
        }
    }

    @Override
    public boolean requiresLayout() {
        return false;
    }

    @Override
    public void close() {}
}
