import java.nio.file.Files;
import java.nio.file.Path;
import org.quartz.CronScheduleBuilder;
import org.quartz.Scheduler;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;

/** Measures the time until daily cron jobs are active, and the memory a second later. */
final class Footprint {
  private Footprint() {}

  static String measure(Setup setup, int jobs) throws Exception {
    Scheduler scheduler = setup.newScheduler("a");
    for (int i = 0; i < jobs; i++) {
      String cron = (i % 60) + " " + (i / 60 % 60) + " " + (i / 3600 % 24) + " * * ?";
      Trigger trigger = TriggerBuilder.newTrigger()
          .withIdentity("t" + i)
          .withSchedule(CronScheduleBuilder.cronSchedule(cron))
          .build();
      scheduler.scheduleJob(Runs.newJob(i), trigger);
    }
    scheduler.start();
    long readyMillis = System.currentTimeMillis() - Long.getLong("launchedMs");
    Thread.sleep(1000);
    double memory = residentMebibytes();
    return QuartzBench.format("{\"ready_ms\":%d,\"rss_mib\":%.0f}", readyMillis, memory);
  }

  private static double residentMebibytes() throws Exception {
    String line = Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(text -> text.startsWith("VmRSS"))
        .findFirst()
        .orElseThrow();
    return Long.parseLong(line.replaceAll("\\D", "")) / 1024.0;
  }
}
