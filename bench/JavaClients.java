import io.trino.cli.Console;
import io.trino.cli.Trino;
import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;

/** Times Trino's JDBC driver or its CLI in a warm JVM, and prints a list of metrics in the format of worker.js. */
public class JavaClients {
    private static Object lastValue;

    public static void main(String[] args) throws Exception {
        String client = args[0];
        String server = "127.0.0.1:" + args[1];
        String query = args[2];
        String spooling = args[3];
        Path file = Path.of(args[4]);
        PrintStream out = System.out;
        List<String> runs = new ArrayList<>();
        for (int round = -1; round < Integer.parseInt(args[5]); round++) {
            long startNanos = System.nanoTime();
            long cpuBefore = getCpuMillis();
            long rowCount = client.equals("jdbc") ? readValues(server, query, spooling) : writeCsv(server, query, spooling, file);
            double elapsedMillis = (System.nanoTime() - startNanos) / 1e6;
            long cpuMillis = getCpuMillis() - cpuBefore;
            if (Files.exists(file)) {
                try (var lines = Files.lines(file)) {
                    rowCount = lines.count();
                }
                Files.delete(file);
            }
            if (round >= 0) {
                runs.add("{\"rowCount\":" + rowCount + ",\"ms\":" + elapsedMillis + ",\"cpuMs\":" + cpuMillis + "}");
            }
        }
        out.println(runs);
        System.exit(0);
    }

    private static long readValues(String server, String query, String spooling) throws Exception {
        Properties properties = new Properties();
        properties.setProperty("user", "bench");
        properties.setProperty("disableCompression", "true");
        properties.setProperty("sessionProperties", "spooling_enabled:" + spooling);
        try (var connection = DriverManager.getConnection("jdbc:trino://" + server, properties);
                var result = connection.createStatement().executeQuery(query)) {
            int columnCount = result.getMetaData().getColumnCount();
            long rowCount = 0;
            while (result.next()) {
                rowCount++;
                for (int column = 1; column <= columnCount; column++) {
                    lastValue = result.getObject(column);
                }
            }
            return rowCount;
        }
    }

    private static long writeCsv(String server, String query, String spooling, Path file) throws Exception {
        try (var csv = new PrintStream(new BufferedOutputStream(new FileOutputStream(file.toFile()), 1 << 16))) {
            System.setOut(csv);
            Trino.createCommandLine(new Console()).execute(
                    "--server", server, "--user", "bench", "--disable-compression", "--no-progress",
                    "--session", "spooling_enabled=" + spooling, "--output-format", "CSV_HEADER", "--execute", query);
        }
        return 0;
    }

    private static long getCpuMillis() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis();
    }
}
