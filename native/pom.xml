<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.lockstep</groupId>
    <artifactId>lockstep-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>lockstep-native</artifactId>
  <description>The CPU engine, as a jar that holds its shared library</description>

  <properties>
    <cmake.directory>${project.build.directory}/cmake</cmake.directory>
    <cmake.checks>ON</cmake.checks>
    <cmake.skip>false</cmake.skip>
    <engine.libraries>${cmake.directory}/lib</engine.libraries>
  </properties>

  <build>
    <resources>
      <resource>
        <directory>${engine.libraries}</directory>
        <targetPath>io/lockstep/native</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <executions>
          <execution>
            <id>configure</id>
            <phase>generate-resources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <skip>${cmake.skip}</skip>
              <executable>cmake</executable>
              <commandlineArgs>-S . -B "${cmake.directory}" -DLOCKSTEP_CHECKS=${cmake.checks} --log-level=WARNING</commandlineArgs>
            </configuration>
          </execution>
          <execution>
            <id>build</id>
            <phase>generate-resources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <skip>${cmake.skip}</skip>
              <executable>cmake</executable>
              <commandlineArgs>--build "${cmake.directory}" --parallel 4</commandlineArgs>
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
        <cmake.checks>OFF</cmake.checks>
      </properties>
    </profile>
    <!-- Packs the engines that .ci/engine has built. Its own folder keeps them out of a later plain build. -->
    <profile>
      <id>portable</id>
      <properties>
        <cmake.skip>true</cmake.skip>
        <engine.libraries>${project.basedir}/target/engine/lib</engine.libraries>
      </properties>
      <build>
        <directory>${project.basedir}/target/engine/maven</directory>
      </build>
    </profile>
  </profiles>
</project>
