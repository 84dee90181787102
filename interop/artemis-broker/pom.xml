<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.ferrymq</groupId>
    <artifactId>interop</artifactId>
    <version>0-SNAPSHOT</version>
  </parent>
  <artifactId>artemis-broker</artifactId>
  <packaging>pom</packaging>
  <description>Resolves ActiveMQ Artemis apart from the client under test and writes its classpath to a file.</description>

  <profiles>
    <profile>
      <id>broker-artemis</id>
      <activation>
        <property><name>broker</name><value>artemis</value></property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>org.apache.artemis</groupId>
          <artifactId>artemis-server</artifactId>
          <version>${artemis.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.artemis</groupId>
          <artifactId>artemis-amqp-protocol</artifactId>
          <version>${artemis.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.artemis</groupId>
          <artifactId>artemis-stomp-protocol</artifactId>
          <version>${artemis.version}</version>
        </dependency>
        <dependency>
          <groupId>org.jolokia</groupId>
          <artifactId>jolokia-agent-jvm</artifactId>
          <version>${jolokia.version}</version>
          <classifier>javaagent</classifier>
          <exclusions>
            <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
          </exclusions>
        </dependency>
        <dependency>
          <groupId>org.slf4j</groupId>
          <artifactId>slf4j-simple</artifactId>
          <version>${slf4j.version}</version>
        </dependency>
      </dependencies>
      <build>
        <plugins>
          <plugin><artifactId>maven-dependency-plugin</artifactId></plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
