import { testToolchains } from './toolchain.js';

const sources = {
  '.gitignore': 'target\nbuild\n.gradle\n',
  'src/test/java/TinyTest.java': `public class TinyTest {
  @org.junit.Test public void makesATemporaryFile() throws Exception {
    org.junit.Assert.assertTrue(java.io.File.createTempFile("tiny", null).delete());
    System.out.println("PASSED");
  }
}
`,
};

const plugin = (name, version) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>test</groupId><artifactId>tiny</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
  </dependencies>
  <build><plugins>${plugin('compiler', '3.13.0')}${plugin('surefire', '3.5.2')}</plugins></build>
</project>
`;
const BUILD_GRADLE = `plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
test {
  testLogging.showStandardStreams = true
  outputs.upToDateWhen { false }
}
`;

// Only the two goals that a test needs, as every further plugin is dozens of downloads.
const MAVEN = 'mvn --batch-mode --quiet compiler:testCompile surefire:test';
// A daemon would outlive the test.
const GRADLE = 'gradle --no-daemon test';

testToolchains([
  {
    name: 'Maven',
    needs: ['mvn --version', 'javac -version'],
    files: { ...sources, 'pom.xml': POM },
    command: MAVEN,
    offline: `${MAVEN} --offline`,
  },
  {
    name: 'Gradle',
    needs: ['which gradle', 'javac -version'],
    files: {
      ...sources,
      'build.gradle': BUILD_GRADLE,
      'settings.gradle': '',
      // The quick compiler alone halves the time of so short a build.
      'gradle.properties': 'org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n',
    },
    command: GRADLE,
    offline: `${GRADLE} --offline`,
  },
]);
