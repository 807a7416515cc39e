package toolchain

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/url"
	"path/filepath"
	"strings"
)

// javaParts leave out conf/management and conf/net.properties, which can hold passwords.
var javaParts = []string{
	"bin", "lib", "jre", "jmods", "include", "release",
	"conf/security", "conf/logging.properties", "conf/sound.properties", "conf/jaxp*.properties",
}

// java is what a call needs to know of Java.
type java struct {
	home string
	// mavenHome is "" if Maven is not installed.
	mavenHome string
	// mavenRepository and gradleModules are the user's folders of downloads, or "".
	mavenRepository, gradleModules string
}

func findJava(ctx context.Context, in *installation) error {
	found, err := in.lookPath("java")
	if err != nil {
		return err
	}
	j := &java{}
	j.home, err = javaHome(ctx, in, found)
	if err != nil {
		return err
	}
	if in.isShared(j.home) {
		return fmt.Errorf("it is installed straight into %s, which holds the user's other files too", j.home)
	}
	in.grantParts(j.home, javaParts...)
	if err := in.use(filepath.Join(j.home, "bin", "java"), found); err != nil {
		return err
	}
	// Left out are Maven's conf/settings.xml, and Gradle's init.d and gradle.properties.
	j.mavenHome = grantBuildTool(in, "mvn", "bin", "boot", "lib", "conf/logging")
	grantBuildTool(in, "gradle", "bin", "lib")
	j.mavenRepository = in.grantDownloads(in.inHome(".m2/repository"))
	j.gradleModules = in.grantDownloads(join(in.gradleHome(), "caches", "modules-2"))
	in.configure = j.configure
	return nil
}

// javaHome returns the folder of the JDK. Java is slow to start, so it is asked only if the links do not tell.
func javaHome(ctx context.Context, in *installation, program string) (string, error) {
	home := prefixOf(resolve(program))
	if exists(filepath.Join(home, "release")) {
		return home, nil
	}
	printed, err := in.probe(ctx, program, "-XshowSettings:properties", "-version")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(printed.stderr) {
		if home, ok := strings.CutPrefix(strings.TrimSpace(line), "java.home = "); ok {
			// Java 8 names the runtime inside the JDK.
			if filepath.Base(home) == "jre" && exists(filepath.Join(filepath.Dir(home), "bin", "java")) {
				return filepath.Dir(home), nil
			}
			return home, nil
		}
	}
	return "", errors.New(program + " did not name its java.home")
}

// grantBuildTool grants the parts of Maven's or Gradle's installation, and returns its folder, or "".
func grantBuildTool(in *installation, name string, parts ...string) string {
	found, err := in.lookPath(name)
	if err != nil || isShim(found) {
		return ""
	}
	program := resolve(found)
	home := prefixOf(program)
	if in.isShared(home) {
		return ""
	}
	in.grantParts(home, parts...)
	if in.use(program, found) != nil {
		return ""
	}
	return home
}

func (j *java) configure(c *call) error {
	c.set("JAVA_HOME", j.home)
	c.set("GRADLE_USER_HOME", c.inCache("gradle"))
	if c.isLocal && j.gradleModules != "" {
		c.set("GRADLE_RO_DEP_CACHE", filepath.Dir(j.gradleModules))
	}
	// Java takes none of these from the environment. This is the only variable that reaches every JVM, forked ones too.
	options := []string{
		"-XX:-UsePerfData",
		quote("-Duser.home=" + c.inCache("java")),
		quote("-Djava.io.tmpdir=" + c.getenv("TMPDIR")),
	}
	if proxy, err := url.Parse(c.getenv("HTTPS_PROXY")); err == nil && proxy.Port() != "" {
		for _, scheme := range []string{"http", "https"} {
			options = append(options, "-D"+scheme+".proxyHost="+proxy.Hostname(), "-D"+scheme+".proxyPort="+proxy.Port())
		}
		options = append(options, "-Daether.connector.http.useSystemProperties=true")
	}
	if j.mavenHome != "" && c.settings != "" {
		conf, err := j.writeMavenSettings(c)
		if err != nil {
			return err
		}
		options = append(options, quote("-Dmaven.conf="+conf))
	}
	c.set("JAVA_TOOL_OPTIONS", strings.Join(options, " "))
	return nil
}

// mavenDownloads is a settings.xml that has Maven look in the user's repository first. It takes that folder's address.
const mavenDownloads = `<settings>
  <profiles>
    <profile>
      <id>downloads</id>
      <repositories><repository>%[1]s</repository></repositories>
      <pluginRepositories><pluginRepository>%[1]s</pluginRepository></pluginRepositories>
    </profile>
  </profiles>
  <activeProfiles><activeProfile>downloads</activeProfile></activeProfiles>
</settings>
`

// writeMavenSettings makes a folder that stands in for Maven's conf, whose settings.xml may hold passwords.
func (j *java) writeMavenSettings(c *call) (conf string, err error) {
	settings := "<settings/>\n"
	if c.isLocal && j.mavenRepository != "" {
		address := url.URL{Scheme: "file", Path: j.mavenRepository}
		// What the user built and installed has no checksums.
		const releases = "<releases><checksumPolicy>ignore</checksumPolicy></releases>"
		settings = fmt.Sprintf(mavenDownloads, "<id>downloads</id><url>"+html.EscapeString(address.String())+"</url>"+releases)
	}
	file, err := c.writeSetting("maven/settings.xml", settings)
	if err != nil {
		return "", err
	}
	return filepath.Dir(file), c.linkSetting("maven/logging", resolve(filepath.Join(j.mavenHome, "conf", "logging")))
}
