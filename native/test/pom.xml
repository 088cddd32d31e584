<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.lockstep</groupId>
    <artifactId>lockstep-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>lockstep-native-tests</artifactId>
  <packaging>pom</packaging>
  <description>Builds and runs the engine's own tests, in a module of its own so that Java compiles meanwhile</description>

  <properties>
    <skipTests>false</skipTests>
    <skipEngineTests>${skipTests}</skipEngineTests>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.lockstep</groupId>
      <artifactId>lockstep-native</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <configuration>
          <skip>${skipEngineTests}</skip>
          <workingDirectory>${project.basedir}/../target/cmake</workingDirectory>
        </configuration>
        <executions>
          <execution>
            <id>build</id>
            <phase>test-compile</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>cmake</executable>
              <commandlineArgs>--build . --target engine_tests</commandlineArgs>
            </configuration>
          </execution>
          <execution>
            <id>test</id>
            <phase>test</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>ctest</executable>
              <commandlineArgs>--output-on-failure</commandlineArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>quick</id>
      <activation>
        <property>
          <name>quick</name>
        </property>
      </activation>
      <properties>
        <skipEngineTests>true</skipEngineTests>
      </properties>
    </profile>
  </profiles>
</project>
