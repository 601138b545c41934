import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Properties;
import org.quartz.Job;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.impl.SchedulerRepository;
import org.quartz.impl.StdSchedulerFactory;

/** Creates schedulers for one store: ram, pg, or pg2, which is a cluster of two nodes. */
final class Setup {
  private static final String JDBC_PACKAGE = "org.quartz.impl.jdbcjobstore.";

  private final String store;
  private final int batch;
  private final String url;

  Setup(String store, int batch, String url) {
    this.store = store;
    this.batch = batch;
    this.url = url;
  }

  boolean usesDatabase() {
    return !store.equals("ram");
  }

  boolean isClustered() {
    return store.equals("pg2");
  }

  Scheduler newScheduler(String node) throws SchedulerException {
    Properties settings = new Properties();
    settings.put("org.quartz.scheduler.skipUpdateCheck", "true");
    settings.put("org.quartz.scheduler.instanceName", "bench");
    settings.put("org.quartz.scheduler.instanceId", node);
    settings.put("org.quartz.scheduler.batchTriggerAcquisitionMaxCount", String.valueOf(batch));
    settings.put("org.quartz.threadPool.threadCount", "10");
    settings.put("org.quartz.jobStore.misfireThreshold", "60000");
    if (usesDatabase()) {
      settings.put("org.quartz.jobStore.class", JDBC_PACKAGE + "JobStoreTX");
      settings.put("org.quartz.jobStore.driverDelegateClass", JDBC_PACKAGE + "PostgreSQLDelegate");
      settings.put("org.quartz.jobStore.acquireTriggersWithinLock", String.valueOf(batch > 1));
      settings.put("org.quartz.jobStore.isClustered", String.valueOf(isClustered()));
      settings.put("org.quartz.jobStore.dataSource", node);
      String dataSource = "org.quartz.dataSource." + node + ".";
      settings.put(dataSource + "provider", "hikaricp");
      settings.put(dataSource + "driver", "org.postgresql.Driver");
      settings.put(dataSource + "URL", url);
      settings.put(dataSource + "maxConnections", "13");
    }
    Scheduler scheduler = new StdSchedulerFactory(settings).getScheduler();
    // This allows a second node in the same process.
    SchedulerRepository.getInstance().remove("bench");
    return scheduler;
  }

  void createTables() throws Exception {
    String path = "/org/quartz/impl/jdbcjobstore/tables_postgres.sql";
    try (InputStream script = Job.class.getResourceAsStream(path)) {
      execute(new String(script.readAllBytes(), StandardCharsets.UTF_8));
    }
  }

  void execute(String sql) throws SQLException {
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
