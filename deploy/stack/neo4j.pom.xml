<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the Neo4j Community server, so that Maven copies it with its dependencies. install.sh gives the version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>fathom</groupId>
  <artifactId>stack-neo4j</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>${neo4j.version}</version>
    </dependency>
  </dependencies>
</project>
