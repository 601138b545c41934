// Fills Quartz's tables by running a real scheduler, and writes rows.sql and times.tsv. See README.md.

import static org.quartz.CalendarIntervalScheduleBuilder.calendarIntervalSchedule;
import static org.quartz.CronScheduleBuilder.cronSchedule;
import static org.quartz.DailyTimeIntervalScheduleBuilder.dailyTimeIntervalSchedule;
import static org.quartz.SimpleScheduleBuilder.repeatHourlyForTotalCount;
import static org.quartz.SimpleScheduleBuilder.repeatHourlyForever;
import static org.quartz.TimeOfDay.hourAndMinuteOfDay;

import java.io.PrintWriter;
import java.sql.*;
import java.time.*;
import java.util.*;
import java.util.Date;
import org.quartz.*;
import org.quartz.impl.StdSchedulerFactory;
import org.quartz.impl.calendar.HolidayCalendar;
import org.quartz.impl.matchers.GroupMatcher;
import org.quartz.impl.triggers.SimpleTriggerImpl;
import org.quartz.spi.OperableTrigger;

public class Fill {
  static final long HOUR = 3_600_000, DAY = 24 * HOUR;
  static final long BEGAN = System.currentTimeMillis();
  static String url;
  static Scheduler scheduler;

  public static class Report implements Job {
    public void execute(JobExecutionContext context) {}
  }

  /** Is still running when the rows are saved. */
  @DisallowConcurrentExecution
  @PersistJobDataAfterExecution
  public static class Slow implements Job {
    public void execute(JobExecutionContext context) {
      try {
        Thread.sleep(HOUR);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Leaves its trigger in the state COMPLETE. */
  public static class Unschedules implements Job {
    public void execute(JobExecutionContext context) throws JobExecutionException {
      JobExecutionException e = new JobExecutionException();
      e.setUnscheduleFiringTrigger(true);
      throw e;
    }
  }

  /** Cannot be instantiated, which leaves its trigger in the state ERROR. */
  public abstract static class Broken implements Job {}

  /** Is stored as a BLOB. */
  public static class CustomTrigger extends SimpleTriggerImpl {
    public boolean hasAdditionalProperties() {
      return true;
    }
  }

  public static void main(String[] args) throws Exception {
    url = args[0];
    TimeZone.setDefault(TimeZone.getTimeZone("America/New_York"));
    fillLegacy();
    open("shop", true);
    addJobs();
    addCronTriggers();
    addSimpleTriggers();
    addIntervalTriggers();
    addStoppedTriggers();
    scheduler.start();
    Thread.sleep(5000);
    scheduler.standby();
    scheduler.pauseTrigger(TriggerKey.triggerKey("blocked-and-paused"));
    addOverdueTriggers();
    writeTimes();
    writeRows();
    Runtime.getRuntime().halt(0);
  }

  static void open(String name, boolean useProperties) throws Exception {
    Properties p = new Properties();
    p.put("org.quartz.scheduler.instanceName", name);
    p.put("org.quartz.threadPool.threadCount", "4");
    p.put("org.quartz.jobStore.class", "org.quartz.impl.jdbcjobstore.JobStoreTX");
    p.put("org.quartz.jobStore.driverDelegateClass", "org.quartz.impl.jdbcjobstore.PostgreSQLDelegate");
    p.put("org.quartz.jobStore.useProperties", String.valueOf(useProperties));
    p.put("org.quartz.jobStore.dataSource", "db");
    p.put("org.quartz.dataSource.db.provider", "hikaricp");
    p.put("org.quartz.dataSource.db.driver", "org.postgresql.Driver");
    p.put("org.quartz.dataSource.db.URL", url);
    scheduler = new StdSchedulerFactory(p).getScheduler();
  }

  static JobBuilder job(Class<? extends Job> type, String name) {
    return JobBuilder.newJob(type).withIdentity(name).storeDurably();
  }

  static TriggerBuilder<Trigger> trigger(String job, String name) {
    return TriggerBuilder.newTrigger().forJob(job).withIdentity(name);
  }

  static void add(TriggerBuilder<?> trigger) throws Exception {
    scheduler.scheduleJob(trigger.build());
  }

  static Date after(long millis) {
    return new Date(BEGAN + millis);
  }

  /** Returns an hour of a later day, in the JVM's zone. */
  static Date day(int daysAhead, int hour) {
    return Date.from(LocalDate.now().plusDays(daysAhead).atTime(hour, 0).atZone(ZoneId.systemDefault()).toInstant());
  }

  /** Adds a second scheduler, whose data is serialised. */
  static void fillLegacy() throws Exception {
    open("legacy", false);
    scheduler.addJob(job(Report.class, "without-data").build(), false);
    scheduler.addJob(job(Report.class, "with-data").usingJobData("limit", 5).build(), false);
    add(trigger("without-data", "plain").withSchedule(cronSchedule("0 0 9 * * ?")));
    add(trigger("with-data", "customer").usingJobData("id", 7L).withSchedule(cronSchedule("0 0 9 * * ?")));
    scheduler.shutdown();
  }

  static void addJobs() throws Exception {
    for (String name : List.of("cron", "simple", "interval", "daily", "overdue", "all-paused", "some-paused", "no-triggers")) {
      scheduler.addJob(job(Report.class, name).build(), false);
    }
    scheduler.addJob(job(Report.class, "").withIdentity("invoice", "billing").withDescription("Costs ${env:PRICE}").requestRecovery()
        .usingJobData("region", "all").usingJobData("user", "007").build(), false);
    scheduler.addJob(job(Slow.class, "slow").build(), false);
    scheduler.addJob(job(Unschedules.class, "unschedules").build(), false);
    scheduler.addJob(job(Broken.class, "broken").build(), false);
    scheduler.addCalendar("bank holidays", new HolidayCalendar(), false, false);
  }

  static void addCronTriggers() throws Exception {
    for (String zone : List.of("PST", "IST", "EST", "GMT+05:30", "GMT+05:45", "GMT-8", "GMT+01:23", "Europe/Berlin")) {
      add(trigger("cron", "in " + zone.replaceAll("[/:]", " ")).withSchedule(cronSchedule("0 15 9 ? * 6#3").inTimeZone(TimeZone.getTimeZone(zone))));
    }
    add(trigger("cron", "cron-ends").startAt(day(2, 0)).endAt(day(4, 9)).withPriority(9)
        .withSchedule(cronSchedule("0 0 9 * * ?").withMisfireHandlingInstructionDoNothing()));
    add(trigger("cron", "has-fired").startAt(after(-3 * DAY)).withSchedule(cronSchedule("0 0 9 * * ?").withMisfireHandlingInstructionIgnoreMisfires()));
    add(trigger("cron", "holidays").modifiedByCalendar("bank holidays").withSchedule(cronSchedule("0 0 18 LW * ?").withMisfireHandlingInstructionFireAndProceed()));
    add(TriggerBuilder.newTrigger().forJob("invoice", "billing").withIdentity("customer:7/50%", "eu").withDescription("After the books close.")
        .usingJobData("region", "no").usingJobData("customer id", " Bj\u00f8rn \ud83d\ude00 = ${input:x}\n\\ ")
        .withSchedule(cronSchedule("0 0 18 L * ?")));
    add(TriggerBuilder.newTrigger().forJob("invoice", "billing").withIdentity("everyone").withSchedule(cronSchedule("0 0 18 1 * ?")));
  }

  static void addSimpleTriggers() throws Exception {
    add(trigger("simple", "once").startAt(after(DAY)));
    add(trigger("simple", "once-fired"));
    add(trigger("simple", "forever").withSchedule(repeatHourlyForever()));
    add(trigger("simple", "one-left").withSchedule(repeatHourlyForTotalCount(2)));
    add(trigger("simple", "seven-left").startAt(after(-5 * HOUR / 2)).withSchedule(repeatHourlyForTotalCount(10).withMisfireHandlingInstructionIgnoreMisfires()));
    add(trigger("simple", "skipped-three").startAt(after(-5 * HOUR / 2)).withSchedule(repeatHourlyForTotalCount(10).withMisfireHandlingInstructionNextWithExistingCount()));
    add(trigger("simple", "restarted").startAt(after(-5 * HOUR / 2)).withSchedule(repeatHourlyForTotalCount(10).withMisfireHandlingInstructionNowWithRemainingCount()));
    add(trigger("simple", "simple-ends").startAt(after(HOUR)).endAt(after(4 * HOUR)).withPriority(1).withSchedule(repeatHourlyForever().withMisfireHandlingInstructionNowWithExistingCount()));
    CustomTrigger custom = new CustomTrigger();
    custom.setName("custom");
    custom.setJobName("simple");
    custom.setStartTime(after(DAY));
    scheduler.scheduleJob(custom);
  }

  static void addIntervalTriggers() throws Exception {
    add(trigger("interval", "minutes").startAt(after(-HOUR / 2)).withSchedule(calendarIntervalSchedule().withIntervalInMinutes(90)));
    add(trigger("interval", "weeks").startAt(day(-20, 10)).withSchedule(calendarIntervalSchedule().withIntervalInWeeks(2).withMisfireHandlingInstructionDoNothing()));
    add(trigger("interval", "months").startAt(Date.from(YearMonth.now().plusMonths(1).atDay(10).atTime(12, 0).toInstant(ZoneOffset.UTC)))
        .withSchedule(calendarIntervalSchedule().withIntervalInMonths(1).inTimeZone(TimeZone.getTimeZone("Europe/Berlin"))));
    add(trigger("interval", "interval-ends").startAt(day(1, 10)).endAt(day(4, 10)).withSchedule(calendarIntervalSchedule().withIntervalInDays(1)));
    add(trigger("daily", "office").withSchedule(dailyTimeIntervalSchedule().withIntervalInMinutes(150).onMondayThroughFriday()
        .startingDailyAt(hourAndMinuteOfDay(9, 30)).endingDailyAt(hourAndMinuteOfDay(17, 0))));
    add(trigger("daily", "all-day").startAt(day(1, 0)).withSchedule(dailyTimeIntervalSchedule().withIntervalInHours(7).withMisfireHandlingInstructionDoNothing()));
    add(trigger("daily", "once-a-day").startAt(day(1, 0)).withSchedule(dailyTimeIntervalSchedule().withIntervalInHours(1)
        .startingDailyAt(hourAndMinuteOfDay(8, 0)).endingDailyAfterCount(1)));
    add(trigger("daily", "counted").startAt(after(-DAY)).withSchedule(dailyTimeIntervalSchedule().withIntervalInHours(8).withRepeatCount(7)
        .withMisfireHandlingInstructionIgnoreMisfires()));
    add(trigger("daily", "daily-ends").startAt(day(1, 0)).endAt(day(2, 12)).withSchedule(dailyTimeIntervalSchedule().withIntervalInHours(6)));
  }

  static void addStoppedTriggers() throws Exception {
    add(trigger("all-paused", "by-job").withSchedule(cronSchedule("0 0 9 1 * ?")));
    scheduler.pauseJob(JobKey.jobKey("all-paused"));
    add(trigger("some-paused", "by-name").withSchedule(cronSchedule("0 0 9 2 * ?")));
    scheduler.pauseTrigger(TriggerKey.triggerKey("by-name"));
    scheduler.pauseTriggers(GroupMatcher.triggerGroupEquals("trial"));
    add(trigger("some-paused", "").withIdentity("by-group", "trial").withSchedule(cronSchedule("0 0 9 3 * ?")));
    add(trigger("some-paused", "").withIdentity("resumed", "trial").withSchedule(cronSchedule("0 0 9 4 * ?")));
    scheduler.resumeTrigger(TriggerKey.triggerKey("resumed", "trial"));
    add(trigger("slow", "running"));
    add(trigger("slow", "blocked").withSchedule(cronSchedule("0 0 9 5 * ?")));
    add(trigger("slow", "blocked-and-paused").withSchedule(cronSchedule("0 0 9 6 * ?")));
    add(trigger("unschedules", "complete").withSchedule(repeatHourlyForever()));
    add(trigger("broken", "error").withSchedule(repeatHourlyForever()));
  }

  /** Adds triggers whose next time has passed, as it has after Quartz was stopped. */
  static void addOverdueTriggers() throws Exception {
    Date start = after(-5 * HOUR / 2);
    add(trigger("overdue", "once-late").startAt(start));
    add(trigger("overdue", "existing-count").startAt(start).withSchedule(repeatHourlyForTotalCount(5)));
    add(trigger("overdue", "remaining-count").startAt(start).withSchedule(repeatHourlyForTotalCount(5).withMisfireHandlingInstructionNowWithRemainingCount()));
    add(trigger("overdue", "next-time").startAt(start).withSchedule(repeatHourlyForTotalCount(5).withMisfireHandlingInstructionNextWithRemainingCount()));
  }

  /** Writes each trigger's state, and the next 12 times that Quartz would fire if it started now. */
  static void writeTimes() throws Exception {
    long now = System.currentTimeMillis();
    try (PrintWriter out = new PrintWriter("times.tsv")) {
      out.println(now);
      for (TriggerKey key : new TreeSet<>(scheduler.getTriggerKeys(GroupMatcher.anyTriggerGroup()))) {
        OperableTrigger t = (OperableTrigger) scheduler.getTrigger(key);
        Trigger.TriggerState state = scheduler.getTriggerState(key);
        List<String> times = new ArrayList<>();
        long drift = 0; // A misfire restarts a trigger at the current time, which is slightly after now.
        if (t.getNextFireTime() != null && t.getNextFireTime().getTime() < now) {
          t.updateAfterMisfire(null);
          long ahead = t.getNextFireTime().getTime() - now;
          drift = ahead < 60_000 ? ahead : 0;
        }
        for (; state != Trigger.TriggerState.COMPLETE && t.getNextFireTime() != null && times.size() < 12; t.triggered(null)) {
          times.add(String.valueOf(t.getNextFireTime().getTime() - drift));
        }
        out.println(String.join("\t", t.getJobKey().toString(), key.toString(), state.toString(), String.join(" ", times)));
      }
    }
  }

  /** Writes the rows as INSERT statements, for the tables and columns that tables.sql defines. */
  static void writeRows() throws Exception {
    String definitions = java.nio.file.Files.readString(java.nio.file.Path.of("tables.sql"));
    try (Connection db = DriverManager.getConnection(url); PrintWriter out = new PrintWriter("rows.sql", "UTF-8")) {
      for (var table : java.util.regex.Pattern.compile("CREATE TABLE (\\w+) \\(([^;]+)\\);").matcher(definitions).results().toList()) {
        List<String> columns = Arrays.stream(table.group(2).split(",")).map(c -> "quote_nullable(" + c.strip().split(" ")[0] + ")").toList();
        ResultSet rows = db.createStatement().executeQuery("SELECT concat_ws(', ', " + String.join(", ", columns) + ") FROM " + table.group(1) + " ORDER BY 1");
        while (rows.next()) {
          out.println("INSERT INTO " + table.group(1) + " VALUES (" + rows.getString(1) + ");");
        }
      }
    }
  }
}
