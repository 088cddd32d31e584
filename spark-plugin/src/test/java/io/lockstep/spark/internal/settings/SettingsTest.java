package io.lockstep.spark.internal.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
    private static final Path PAGE = Path.of("../docs/settings.md");
    private static final String HEADER = """
            # Settings

            <!-- Generated from Settings.java. Rewrite it with: mvn test -Dsettings.rewrite -->

            Set these with `--conf`, or on a running session with `spark.conf().set(...)`. A verb reads them when it is
            called, and its own `timeout` and `backend` options come first. `Lockstep.group()` reads the application's
            settings, and then the job's local properties. An unknown `spark.lockstep.*` key or an invalid value is an
            error.

            | Setting | Default | Values | Meaning |
            |---|---|---|---|
            """;

    private final Settings defaults = Settings.of(new SparkConf(false));

    @Test
    void theReferencePageMatchesTheDeclarations() throws IOException {
        StringBuilder page = new StringBuilder(HEADER);
        for (Setting<?> setting : Settings.ALL) {
            String defaultText = setting.defaultText().isEmpty() ? "none" : "`" + setting.defaultText() + "`";
            page.append("| `%s` | %s | %s | %s |\n"
                    .formatted(setting.key(), defaultText, setting.expected(), setting.description()));
        }
        if (System.getProperty("settings.rewrite") != null) {
            Files.writeString(PAGE, page);
        }

        assertThat(PAGE).as("run mvn test -Dsettings.rewrite").hasContent(page.toString());
    }

    @Test
    void laterValuesOverrideEarlierOnesAndDefaults() {
        Settings set = Settings.of(new SparkConf(false).set("spark.lockstep.timeout", "90"));

        assertThat(defaults.get(Settings.TIMEOUT)).isEqualTo(Duration.ofMinutes(30));
        assertThat(set.get(Settings.TIMEOUT)).isEqualTo(Duration.ofSeconds(90));
        assertThat(set.with(Map.of("spark.lockstep.timeout", "5ms", "other", "x"))
                        .get(Settings.TIMEOUT))
                .isEqualTo(Duration.ofMillis(5));
    }

    @ParameterizedTest
    @CsvSource({"timeout, soon", "timeout, 0s", "transport, udp", "ports, 7000:7063", "batch-size, 4g", "backend, ''"})
    void refusesAnInvalidValue(String name, String value) {
        assertThatThrownBy(() -> defaults.with(Map.of("spark.lockstep." + name, value)))
                .hasMessageStartingWith("Invalid value '" + value + "' for spark.lockstep." + name + ": use ");
    }

    @ParameterizedTest
    @CsvSource({"spark.lockstep.slotWait", "spark.Lockstep.timeout"})
    void refusesAnUnknownKey(String key) {
        assertThatThrownBy(() -> defaults.with(Map.of(key, "1s")))
                .hasMessageContainingAll("Unknown setting " + key, "spark.lockstep.slot-wait");
    }
}
