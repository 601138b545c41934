import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntUnaryOperator;
import org.quartz.Job;
import org.quartz.JobBuilder;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.Scheduler;
import org.quartz.SimpleScheduleBuilder;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;

/** Measures when the runs of jobs that do nothing start. A process can measure only once. */
public final class Runs {
  private static final int TIMEOUT_SECONDS = 60;

  // Only the runs that are due in this range count. The times are Unix milliseconds.
  private static long measureFrom;
  private static long measureUntil;

  private static long[] latenessMicros;
  private static CountDownLatch remaining;
  private static final AtomicInteger count = new AtomicInteger();

  private Runs() {}

  /** Records how late it is. */
  public static final class Noop implements Job {
    @Override
    public void execute(JobExecutionContext context) {
      long now = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
      long due = context.getScheduledFireTime().getTime();
      if (due >= measureFrom && due < measureUntil) {
        latenessMicros[count.getAndIncrement()] = now - due * 1000;
        remaining.countDown();
      }
    }
  }

  static JobDetail newJob(int number) {
    return JobBuilder.newJob(Noop.class).withIdentity("j" + number).build();
  }

  /** Makes all jobs due at once. The warm-up bursts come first, one each second. */
  static String measureBurst(Setup setup, int jobs, int warmUps) throws Exception {
    long first = firstDueTime(setup);
    measureFrom = first + warmUps * 1000L;
    measureUntil = measureFrom + 1;
    int intervalSeconds = warmUps > 0 ? 1 : 3600;
    long[] lateness = run(setup, newJobs(jobs, first, job -> 0, intervalSeconds), first, jobs);
    return QuartzBench.format("{\"runs_per_s\":%.0f}", jobs * 1e6 / lateness[jobs - 1]);
  }

  /** Runs each job every second. It warms up for two seconds, and then measures for five. */
  static String measureLateness(Setup setup, int jobs) throws Exception {
    long first = firstDueTime(setup);
    measureFrom = first + 2000;
    measureUntil = measureFrom + 5000;
    IntUnaryOperator evenlySpread = job -> job * 1000 / jobs;
    long[] lateness = run(setup, newJobs(jobs, first, evenlySpread, 1), first, 5 * jobs);
    return QuartzBench.format("{\"p99_ms\":%.2f}", lateness[lateness.length * 99 / 100] / 1e3);
  }

  /** Returns a time by which the jobs will have been loaded. */
  private static long firstDueTime(Setup setup) {
    return System.currentTimeMillis() + (setup.usesDatabase() ? 7000 : 2000);
  }

  private static Map<JobDetail, Set<? extends Trigger>> newJobs(
      int jobs, long first, IntUnaryOperator offsetMillis, int intervalSeconds) {
    Map<JobDetail, Set<? extends Trigger>> triggers = new LinkedHashMap<>();
    for (int i = 0; i < jobs; i++) {
      Trigger trigger = TriggerBuilder.newTrigger()
          .withIdentity("t" + i)
          .startAt(new Date(first + offsetMillis.applyAsInt(i)))
          .withSchedule(SimpleScheduleBuilder.repeatSecondlyForever(intervalSeconds))
          .build();
      triggers.put(newJob(i), Set.of(trigger));
    }
    return triggers;
  }

  /** Returns the lateness of the expected runs, in ascending order. */
  private static long[] run(
      Setup setup, Map<JobDetail, Set<? extends Trigger>> jobs, long first, int expected)
      throws Exception {
    latenessMicros = new long[expected];
    remaining = new CountDownLatch(expected);
    if (setup.usesDatabase()) {
      setup.createTables();
    }
    List<Scheduler> nodes = new ArrayList<>(List.of(setup.newScheduler("a")));
    if (setup.isClustered()) {
      nodes.add(setup.newScheduler("b"));
    }
    nodes.get(0).scheduleJobs(jobs, false);
    if (setup.usesDatabase()) {
      setup.execute("ANALYZE");
    }
    for (Scheduler node : nodes) {
      node.start();
    }
    if (System.currentTimeMillis() >= first) {
      throw new IllegalStateException("loading the jobs took too long; use an idle machine");
    }
    if (!remaining.await(TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
      throw new IllegalStateException("only " + count + " of " + expected + " runs started");
    }
    Arrays.sort(latenessMicros);
    return latenessMicros;
  }
}
