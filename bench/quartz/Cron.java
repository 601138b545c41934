import java.text.ParseException;
import java.util.Arrays;
import java.util.Date;
import java.util.TimeZone;
import org.quartz.CronExpression;

/** Times the calculation of a cron's next time. The expressions and times are those of cron.go. */
final class Cron {
  private static final String[] EXPRESSIONS = {
    "0/5 * * * * ?", "0 0/15 * * * ?", "0 0 12 * * ?", "0 15 10 ? * MON-FRI",
    "0 0/5 14,18 1,15 * ?", "0 15 10 L * ?", "0 0 9 15W * ?", "0 15 10 ? * 6#3",
  };
  private static final int ROUNDS = 8;
  private static final int CALLS = 20_000;
  // The calls start from times that are spread over 2025.
  private static final long FIRST_SECOND = 1735689600;
  private static final long STEP_SECONDS = 1571;

  private Cron() {}

  /** Reports the mean of each expression's fastest round, and the sum of all the next times. */
  static String measure() throws ParseException {
    double[] fastest = new double[EXPRESSIONS.length];
    Arrays.fill(fastest, Double.MAX_VALUE);
    long sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
      for (int k = 0; k < EXPRESSIONS.length; k++) {
        CronExpression expression = new CronExpression(EXPRESSIONS[k]);
        expression.setTimeZone(TimeZone.getTimeZone("UTC"));
        long began = System.nanoTime();
        for (int i = 0; i < CALLS; i++) {
          Date from = new Date((FIRST_SECOND + i * STEP_SECONDS) * 1000);
          sum += expression.getNextValidTimeAfter(from).getTime() / 1000;
        }
        fastest[k] = Math.min(fastest[k], (System.nanoTime() - began) / (double) CALLS);
      }
    }
    double mean = Arrays.stream(fastest).average().orElseThrow();
    return QuartzBench.format("{\"mean_ns\":%.0f,\"checksum\":%d}", mean, sum);
  }
}
