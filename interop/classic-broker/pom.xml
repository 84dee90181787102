<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.ferrymq</groupId>
    <artifactId>interop</artifactId>
    <version>0-SNAPSHOT</version>
  </parent>
  <artifactId>classic-broker</artifactId>
  <packaging>pom</packaging>
  <description>Resolves ActiveMQ Classic apart from the client under test and writes its classpath to a file.</description>

  <properties>
    <classic.version>6.3.3</classic.version>
    <http.version>6.2.8</http.version>
  </properties>

  <profiles>
    <profile>
      <id>broker-classic</id>
      <activation>
        <property><name>broker</name><value>classic</value></property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>org.apache.activemq</groupId>
          <artifactId>activemq-spring</artifactId>
          <version>${classic.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.activemq</groupId>
          <artifactId>activemq-mqtt</artifactId>
          <version>${classic.version}</version>
        </dependency>
        <dependency>
          <!-- For ws://, in the version of activemq-http's Jetty. -->
          <groupId>org.eclipse.jetty.websocket</groupId>
          <artifactId>websocket-jetty-server</artifactId>
          <version>11.0.26</version>
        </dependency>
        <dependency>
          <groupId>org.apache.activemq</groupId>
          <artifactId>activemq-jaas</artifactId>
          <!-- Its newest release. -->
          <version>6.3.1</version>
          <exclusions>
            <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
          </exclusions>
        </dependency>
        <dependency>
          <groupId>org.jasypt</groupId>
          <artifactId>jasypt</artifactId>
          <version>1.9.3</version>
        </dependency>
        <dependency>
          <groupId>org.apache.activemq</groupId>
          <artifactId>activemq-kahadb-store</artifactId>
          <version>${classic.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.activemq</groupId>
          <artifactId>activemq-openwire-legacy</artifactId>
          <version>${classic.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.activemq</groupId>
          <artifactId>activemq-http</artifactId>
          <version>${http.version}</version>
          <exclusions>
            <exclusion><groupId>org.apache.activemq</groupId><artifactId>*</artifactId></exclusion>
            <exclusion><groupId>org.springframework</groupId><artifactId>*</artifactId></exclusion>
          </exclusions>
        </dependency>
        <dependency>
          <groupId>org.apache.activemq</groupId>
          <artifactId>activemq-stomp</artifactId>
          <version>${classic.version}</version>
        </dependency>
        <dependency>
          <!-- For STOMP's JSON transformations. -->
          <groupId>org.codehaus.jettison</groupId>
          <artifactId>jettison</artifactId>
          <version>1.5.4</version>
        </dependency>
        <dependency>
          <groupId>org.springframework</groupId>
          <artifactId>spring-context</artifactId>
          <version>7.0.9</version>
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
