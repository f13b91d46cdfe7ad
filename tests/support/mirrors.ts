// Package registries on loopback, for tests of real toolchains. The world's home names each as its mirror.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { site } from "./strict.ts";

export const TOKEN = "mirror-token-4711";
const MAVEN_REPOSITORY = "/usr/share/maven-repo";
export const NO_MAVEN_REPOSITORY = ["org/apache/maven/plugins/maven-surefire-plugin", "junit"]
  .some((name) => !fs.existsSync(join(MAVEN_REPOSITORY, name))) && "needs Debian's Maven plugins and junit4";

export const tarball = (files) => new Bun.Archive(files, { compress: "gzip" }).bytes();

/** Serves what `find` gives for each path. It is the proxy too, so a tool that ignored its settings reaches nothing. */
export function mirror(w, find) {
  const server = site(w, async ({ url }) => {
    const found = await find(decodeURIComponent(new URL(url).pathname), server.url);
    if (!found || found.exists && !await found.exists()) return new Response("", { status: 404 });
    return found instanceof Response
      ? found
      : found.constructor === Object
      ? Response.json(found)
      : new Response(found);
  }, "127.0.0.1");
  Object.assign(w.env, { http_proxy: server.url, https_proxy: server.url, no_proxy: "127.0.0.1,localhost" });
  return server;
}

export function zip(w, files) {
  w.write(files, "unzipped");
  const script =
    "import sys, zipfile\nwith zipfile.ZipFile('../all.zip', 'w') as z: [z.write(n) for n in sys.argv[1:]]";
  execFileSync("python3", ["-c", script, ...Object.keys(files)], { cwd: w.path("unzipped") });
  return Bun.file(w.path("all.zip"));
}

export async function npmMirror(w) {
  const manifest = { name: "dep", version: "1.0.0" };
  const packed = await tarball({
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": "exports.n = 42",
  });
  const server = mirror(w, (path, url) => {
    const versions = { "1.0.0": { ...manifest, dist: { tarball: `${url}/dep.tgz` } } };
    return { "/dep": { name: "dep", "dist-tags": { latest: "1.0.0" }, versions }, "/dep.tgz": packed }[path];
  });
  const npmrc =
    `registry=${server.url}/\n//${server.address}/:_authToken=${TOKEN}\naudit=false\nupdate-notifier=false\n`;
  w.write({ "home/.npmrc": npmrc });
  return server;
}

const javaMirror = (w) => mirror(w, (path) => Bun.file(join(MAVEN_REPOSITORY, path)));

export const JAVA_SOURCES = {
  "src/main/java/Main.java": "public class Main { static int n() { return 42; } }",
  "src/test/java/MainTest.java":
    "public class MainTest { @org.junit.Test public void works() { org.junit.Assert.assertEquals(42, Main.n()); } }",
};

/** Points Maven at the mirror, and returns a pom.xml that the mirror can build. */
export function mavenMirror(w) {
  const server = javaMirror(w);
  w.write({
    "home/.m2/settings.xml": `<settings>
      <localRepository>${w.path("home/maven-cache")}</localRepository>
      <servers><server><id>own</id><username>me</username><password>${TOKEN}</password></server></servers>
      <mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>${server.url}</url></mirror></mirrors>
    </settings>`,
  });
  const plugins = ["resources", "compiler", "surefire"].map((name) => {
    const versions = fs.readdirSync(`${MAVEN_REPOSITORY}/org/apache/maven/plugins/maven-${name}-plugin`);
    const newest = versions.sort((a, b) => a.localeCompare(b, "en", { numeric: true })).at(-1);
    return `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${newest}</version></plugin>`;
  });
  const pom = `<project>
    <modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>app</artifactId><version>1</version>
    <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
    <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
    <build><plugins>${plugins.join("")}</plugins></build>
  </project>`;
  return { server, pom };
}

/** Points Gradle at the mirror, and returns a build.gradle that the mirror can build. */
export function gradleMirror(w) {
  const server = javaMirror(w);
  w.write({
    "gradle.properties": `mirrorUrl=${server.url}\nmirrorPassword=${TOKEN}\n`,
    "init.d/mirror.gradle": `allprojects { repositories { maven {
      url = mirrorUrl
      allowInsecureProtocol = true
      credentials { username = "me"; password = mirrorPassword ?: "${TOKEN}" }
    } } }`,
  }, "home/.gradle");
  const build = 'plugins { id "java" }\ndependencies { testImplementation "junit:junit:4.x" }\n';
  return { server, build };
}
