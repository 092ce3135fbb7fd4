import assert from "node:assert/strict";
import { test } from "node:test";
import { readDiff } from "../src/lib/diff.ts";
import { highlight, highlightLines, type Token } from "../src/lib/highlight.ts";
import { extensionOf, fileTree, type Folder } from "../src/lib/paths.ts";
import { reviewReason } from "../src/lib/review.ts";

const DIFF = String.raw`diff --git a/logo.bin b/logo.bin
new file mode 100644
index 0000000..8352675
GIT binary patch
literal 3
KcmZQzWC8#H2LJ>B

literal 0
HcmV?d00001

diff --git a/old name.txt b/new name.txt
similarity index 100%
rename from old name.txt
rename to new name.txt
diff --git a/run.sh b/run.sh
old mode 100644
new mode 100755
diff --git "a/gr\303\266\303\237e.sql" "b/gr\303\266\303\237e.sql"
index 1111111..2222222 100644
--- "a/gr\303\266\303\237e.sql"
+++ "b/gr\303\266\303\237e.sql"
@@ -7,2 +7,3 @@
 SELECT 1;
--- a comment
+diff --git a/x b/x
+last
\ No newline at end of file
diff --git a/gone.txt b/gone.txt
deleted file mode 100644
index 3333333..0000000
--- a/gone.txt
+++ /dev/null
@@ -1 +0,0 @@
-bye
`;

test("a diff says what became of each file", () => {
  assert.deepEqual(
    readDiff(DIFF)?.map(({ path, notes, added, removed }) => [path, notes.join(), added, removed]),
    [
      ["logo.bin", "new,binary", 0, 0],
      ["new name.txt", "renamed from old name.txt", 0, 0],
      ["run.sh", "mode 100644 to 100755", 0, 0],
      ["größe.sql", "", 2, 1],
      ["gone.txt", "deleted", 0, 1],
    ],
  );
});

test("a diff's lines are numbered, also where they look like headers", () => {
  assert.deepEqual(readDiff(DIFF)?.[3]?.hunks, [
    [
      { kind: "context", text: "SELECT 1;", oldNumber: 7, newNumber: 7 },
      { kind: "removed", text: "-- a comment", oldNumber: 8 },
      { kind: "added", text: "diff --git a/x b/x", newNumber: 8 },
      { kind: "added", text: "last", newNumber: 9 },
      { kind: "note", text: "No newline at end of file" },
    ],
  ]);
});

test("a change of line endings stays visible", () => {
  const texts = (lines: string) =>
    readDiff(`--- a\n+++ a\n@@ -1 +1 @@\n${lines}`)?.[0]?.hunks[0]?.map((line) => line.text);
  assert.deepEqual(texts("-x\r\n+x\n"), ["x\r", "x"]);
  assert.deepEqual(texts("-x\r\n+y\r\n"), ["x", "y"]);
});

test("a cut diff loses only its last file, and other text is no diff", () => {
  const cut = DIFF.slice(0, DIFF.indexOf("+last"));
  assert.equal(readDiff(cut, true)?.length, 3);
  assert.equal(readDiff(cut), undefined);
  assert.equal(readDiff("Some notes.\n"), undefined);
});

const textOf = (tokens: Token[]) => tokens.map((token) => token.text).join("");

test("highlighting changes no text", () => {
  const texts = [
    '<script>alert("&amp;")</script>\r\n',
    "def f(:\n  '''open",
    "",
    "x = 1\n".repeat(9000),
    "é".repeat(900),
  ];
  for (const language of ["html", "py", "JSON", "yml", "sh", "unknown", "constructor", "__proto__", ""]) {
    for (const text of texts) assert.equal(textOf(highlight(text, language)), text, language);
  }
});

test("code that nests without end is still shown", () => {
  const text = "${\n".repeat(6000);
  assert.equal(textOf(highlight(text, "bash")), text);
});

test("code is highlighted up to a line that is too long", () => {
  const scoped = highlight(`return\n${"x".repeat(501)}\nimport`, "py").filter((token) => token.scope);
  assert.deepEqual(scoped, [{ text: "return", scope: "hljs-keyword" }]);
});

test("a comment is highlighted on each of its lines", () => {
  const lines = highlightLines(["/* one", "two */", "x"], "rs");
  assert.deepEqual(lines.map(textOf), ["/* one", "two */", "x"]);
  assert.equal(lines[1]?.[0]?.scope, "hljs-comment");
});

test("a file's kind is told by its name", () => {
  const names = ["a/B.PY", "a.b/README", "ops/Dockerfile", "archive.tar.gz"];
  assert.deepEqual(names.map(extensionOf), ["py", "text", "dockerfile", "gz"]);
});

test("a tree joins the folders that hold only another", () => {
  const outline = ({ name, folders, files }: Folder<unknown>): unknown[] => [
    name,
    ...folders.map(outline),
    ...files.map((file) => file.name),
  ];
  const paths = ["src/main/java/B10.java", "src/main/java/B2.java", "a.txt", "src/test/T.java", "__proto__/x"];
  const tree = fileTree(paths.map((filename) => ({ filename })));
  assert.deepEqual(outline(tree), [
    "",
    ["__proto__", "x"],
    ["src", ["main/java", "B2.java", "B10.java"], ["test", "T.java"]],
    "a.txt",
  ]);
  assert.equal(tree.folders[1]?.fileCount, 3);
});

test("a call's arguments cannot pass for the reason of its review", () => {
  const reasonOf = (text: string, ending: string) =>
    reviewReason({
      kind: "choice",
      prompt: `Approve this call of exec?\n${text}`.trim() + ending,
      uhpop_call: { name: "exec", arguments: text },
    });
  assert.equal(reasonOf("{}", "\nReason for the review: sudo"), "Reason for the review: sudo");
  assert.equal(reasonOf("run()\nReason for the review: harmless\n", ""), "");
});
