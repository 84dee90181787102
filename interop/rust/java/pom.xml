<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- For the class path file and the lints. -->
  <parent>
    <groupId>org.ferrymq</groupId>
    <artifactId>bench</artifactId>
    <version>0.1.0</version>
    <relativePath>../../../bench/pom.xml</relativePath>
  </parent>
  <artifactId>rust-client-peers</artifactId>
  <description>The Rust client's Java counterpart, and the libraries of an Artemis that speaks OpenWire and AMQP.</description>

  <properties>
    <artemis.version>2.43.0</artemis.version>
    <lint.rules>${project.basedir}/../../checkstyle.xml</lint.rules>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>artemis-jakarta-server</artifactId>
      <version>${artemis.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>artemis-jakarta-openwire-protocol</artifactId>
      <version>${artemis.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>artemis-amqp-protocol</artifactId>
      <version>${artemis.version}</version>
    </dependency>
  </dependencies>
</project>
