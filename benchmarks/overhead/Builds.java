import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.util.Arrays;
import org.gradle.tooling.GradleConnector;
import org.gradle.tooling.ProjectConnection;

/**
 * Runs a build for each line of its input (user home, project and arguments, between tabs) and
 * prints its milliseconds. Starting a client for each build would drown a small cost in noise.
 */
public final class Builds {
    public static void main(String[] installation) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split("\t");
            try (ProjectConnection gradle = GradleConnector.newConnector().useInstallation(new File(installation[0]))
                    .useGradleUserHomeDir(new File(words[0])).forProjectDirectory(new File(words[1])).connect()) {
                long start = System.nanoTime();
                gradle.newBuild().withArguments(Arrays.copyOfRange(words, 2, words.length)).run();
                System.out.println((System.nanoTime() - start) / 1e6);
            }
        }
        System.exit(0);
    }
}
