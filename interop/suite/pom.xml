<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.ferrymq</groupId>
    <artifactId>interop</artifactId>
    <version>0-SNAPSHOT</version>
  </parent>
  <artifactId>suite</artifactId>

  <properties>
    <broker>ferrymq</broker>
    <client>current</client>
    <full>false</full>
    <ferrymq.binary>${project.basedir}/../../target/release/ferrymq</ferrymq.binary>

    <client.version>6.4.0</client.version>
    <legacy.version>6.3.3</legacy.version>
    <http.version>6.2.8</http.version>
    <jms.package>jakarta.jms</jms.package>
    <excluded.tags />
    <excluded.sources />
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-client</artifactId>
      <version>${client.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <!-- The marshallers of wire versions 2 to 8. -->
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-openwire-legacy</artifactId>
      <version>${legacy.version}</version>
      <scope>test</scope>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <!-- The client's half of http://. The rest of the module's dependencies are a broker and a web server. -->
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-http</artifactId>
      <version>${http.version}</version>
      <scope>test</scope>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>com.thoughtworks.xstream</groupId>
      <artifactId>xstream</artifactId>
      <version>1.4.21</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.httpcomponents</groupId>
      <artifactId>httpclient</artifactId>
      <version>4.5.14</version>
      <scope>test</scope>
      <exclusions>
        <!-- Spring needs a later one, which the next entry gives to both. -->
        <exclusion><groupId>commons-logging</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>commons-logging</groupId>
      <artifactId>commons-logging</artifactId>
      <version>1.3.6</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>6.1.3</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>${slf4j.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${project.basedir}/target/${broker}-${client}</directory>
    <testSourceDirectory>${project.build.directory}/sources</testSourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-checkstyle-plugin</artifactId>
        <version>3.6.0</version>
        <dependencies>
          <dependency>
            <groupId>com.puppycrawl.tools</groupId>
            <artifactId>checkstyle</artifactId>
            <version>12.3.1</version>
          </dependency>
        </dependencies>
        <executions>
          <execution>
            <phase>validate</phase>
            <goals><goal>check</goal></goals>
            <configuration>
              <configLocation>${project.basedir}/../checkstyle.xml</configLocation>
              <includeTestSourceDirectory>true</includeTestSourceDirectory>
              <testSourceDirectories><directory>${project.basedir}/src/test/java</directory></testSourceDirectories>
              <violationSeverity>warning</violationSeverity>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <!-- One set of sources serves both clients: the copy names the JMS package that the client has. -->
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.2.0</version>
        <executions>
          <execution>
            <phase>generate-test-sources</phase>
            <goals><goal>run</goal></goals>
            <configuration>
              <target>
                <sync todir="${project.build.testSourceDirectory}" granularity="0">
                  <fileset dir="${project.basedir}/src/test/java" excludes="${excluded.sources}" />
                </sync>
                <replace dir="${project.build.testSourceDirectory}" encoding="UTF-8"
                         token="jakarta.jms" value="${jms.package}" />
                <delete dir="${project.build.directory}/brokers" />
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <compilerArgs>
            <arg>-Xlint:all</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.4</version>
        <configuration>
          <!-- The runs are short, so the optimising compiler would only take a core from the broker. -->
          <argLine>-Xmx1g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC</argLine>
          <excludedGroups>${excluded.tags}</excludedGroups>
          <failIfNoTests>true</failIfNoTests>
          <systemPropertyVariables>
            <interop.broker>${broker}</interop.broker>
            <interop.full>${full}</interop.full>
            <interop.binary>${ferrymq.binary}</interop.binary>
            <classic.classpath.file>${project.basedir}/../classic-broker/target/classpath.txt</classic.classpath.file>
            <brokers.directory>${project.build.directory}/brokers</brokers.directory>
            <org.slf4j.simpleLogger.logFile>${project.build.directory}/client.log</org.slf4j.simpleLogger.logFile>
            <org.apache.activemq.XPathEvaluatorClassName>
              org.ferrymq.interop.selectors.UnusedXPathEvaluator
            </org.apache.activemq.XPathEvaluatorClassName>
          </systemPropertyVariables>
        </configuration>
      </plugin>
      <plugin>
        <!-- The module holds only tests, so there is nothing to package. -->
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <executions>
          <execution><id>default-jar</id><phase>none</phase></execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>client-5</id>
      <activation>
        <property><name>client</name><value>5</value></property>
      </activation>
      <properties>
        <client.version>5.19.9</client.version>
        <http.version>5.19.1</http.version>
        <jms.package>javax.jms</jms.package>
        <excluded.sources>org/ferrymq/interop/frameworks/**</excluded.sources>
      </properties>
    </profile>
    <profile>
      <!-- These need jakarta.jms, so the profile is active unless the client is 5. -->
      <id>frameworks</id>
      <activation>
        <property><name>client</name><value>!5</value></property>
      </activation>
      <properties>
        <!-- Camel and Spring Boot share one Spring Framework, so they move to a new line of it together. -->
        <spring-boot.version>4.1.3</spring-boot.version>
        <camel.version>4.22.3</camel.version>
      </properties>
      <dependencies>
        <dependency>
          <groupId>org.springframework.boot</groupId>
          <artifactId>spring-boot-starter-activemq</artifactId>
          <version>${spring-boot.version}</version>
          <scope>test</scope>
          <exclusions>
            <!-- The client and the logger stay the suite's own, and no broker can be embedded. -->
            <exclusion><groupId>org.apache.activemq</groupId><artifactId>*</artifactId></exclusion>
            <exclusion>
              <groupId>org.springframework.boot</groupId>
              <artifactId>spring-boot-starter-logging</artifactId>
            </exclusion>
          </exclusions>
        </dependency>
        <dependency>
          <groupId>org.messaginghub</groupId>
          <artifactId>pooled-jms</artifactId>
          <version>3.2.6</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.apache.camel</groupId>
          <artifactId>camel-core</artifactId>
          <version>${camel.version}</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.apache.camel</groupId>
          <artifactId>camel-jms</artifactId>
          <version>${camel.version}</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.jboss.narayana.jta</groupId>
          <artifactId>narayana-jta</artifactId>
          <version>7.3.4.Final</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <!-- Narayana needs it, and leaves it to the application to provide. -->
          <groupId>org.jboss.logging</groupId>
          <artifactId>jboss-logging</artifactId>
          <version>3.6.3.Final</version>
          <scope>test</scope>
        </dependency>
      </dependencies>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration>
              <!-- The frameworks log through SLF4J, into the client's log. -->
              <systemPropertyVariables>
                <org.jboss.logging.provider>slf4j</org.jboss.logging.provider>
                <org.springframework.boot.logging.LoggingSystem>none</org.springframework.boot.logging.LoggingSystem>
              </systemPropertyVariables>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
    <profile>
      <id>broker-classic</id>
      <activation>
        <property><name>broker</name><value>classic</value></property>
      </activation>
      <properties>
        <excluded.tags>ferrymq-only</excluded.tags>
      </properties>
    </profile>
  </profiles>
</project>
