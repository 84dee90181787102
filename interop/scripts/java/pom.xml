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
  <artifactId>matrix-peer</artifactId>
  <description>The protocol matrix's OpenWire end, and the library that makes Classic speak AMQP.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-client</artifactId>
      <version>${classic.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.artemis</groupId>
      <artifactId>artemis-jakarta-client</artifactId>
      <version>2.57.0</version>
    </dependency>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-amqp</artifactId>
      <version>${classic.version}</version>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <properties>
    <lint.rules>${project.basedir}/../../checkstyle.xml</lint.rules>
  </properties>
</project>
