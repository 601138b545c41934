import java.util.Locale;

/**
 * Measures one scenario of Quartz, and prints the result as a line of JSON.
 *
 * <p>The first argument is {@code cron} or {@code KIND:STORE:BATCH:JOBS}. The second is the JDBC
 * address of an empty database, which only the stores {@code pg} and {@code pg2} use.
 */
public final class QuartzBench {
  private QuartzBench() {}

  /** Exits explicitly, because Quartz's threads would keep the process alive. */
  public static void main(String[] args) {
    try {
      System.out.println(measure(args[0], args[1]));
      System.exit(0);
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  private static String measure(String scenario, String url) throws Exception {
    if (scenario.equals("cron")) {
      return Cron.measure();
    }
    String[] parts = scenario.split(":");
    Setup setup = new Setup(parts[1], Integer.parseInt(parts[2]), url);
    int jobs = Integer.parseInt(parts[3]);
    switch (parts[0]) {
      case "burst":
        return Runs.measureBurst(setup, jobs, 0);
      case "warmburst":
        return Runs.measureBurst(setup, jobs, 7);
      case "late":
        return Runs.measureLateness(setup, jobs);
      case "footprint":
        return Footprint.measure(setup, jobs);
      default:
        throw new IllegalArgumentException("there is no scenario " + scenario);
    }
  }

  static String format(String format, Object... values) {
    return String.format(Locale.ROOT, format, values);
  }
}
