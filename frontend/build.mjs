// Builds the one ES module that TensorBoard loads. Usage: node build.mjs [OUTPUT]
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build, transform } from "esbuild";

const root = import.meta.dirname;
const outfile = resolve(process.argv[2] ?? join(root, "../tb_itt_plugin/static/index.js"));
const read = (...path) => readFileSync(resolve(root, ...path), "utf8");
const manifest = (...folder) => JSON.parse(read(...folder, "package.json"));

/** The packages that may end up in the bundle: our dependencies and theirs. */
function bundled(folder) {
  const names = Object.keys(manifest(folder).dependencies ?? {});
  return names.flatMap((name) => [name, ...bundled(`node_modules/${name}`)]);
}

const licences = [...new Set(bundled("."))].sort().map((name) => {
  const folder = `node_modules/${name}`;
  return `${name} ${manifest(folder).version}\n\n${read(folder, "LICENSE").trim()}`;
});

const cssAsText = {
  name: "css-as-text",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css$/ }, async ({ path }) => ({
      contents: (await transform(read(path), { loader: "css", minify: true })).code,
      loader: "text",
    }));
  },
};

await build({
  absWorkingDir: root,
  entryPoints: ["src/index.tsx"],
  outfile,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  plugins: [cssAsText],
  legalComments: "none",
  banner: { js: "/*! tb-itt, Apache-2.0. Built from frontend/. Third-party licences are at the end. */" },
  footer: { js: `/*!\n${licences.join("\n\n---\n\n")}\n*/` },
  logLevel: "warning",
});
