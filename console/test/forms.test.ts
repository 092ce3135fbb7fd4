import assert from "node:assert/strict";
import { test } from "node:test";
import { inFormWords } from "../src/lib/fields.ts";
import { isDescribed, renamed } from "../src/lib/skill.ts";

test("only a known path at a refusal's start gets the form's words", () => {
  const names = { name: "The name", "skills[].files[].path": "A path in skill #" };
  const said = (message: string) => inFormWords(message, names);
  assert.equal(said("'skills[2].files[7].path' has 'name' twice."), "A path in skill 3 has 'name' twice.");
  for (const kept of ["'constructor' is a folder.", "No harness with id 'name'."]) assert.equal(said(kept), kept);
});

test("a skill is described by its front matter alone", () => {
  const skill = (yaml: string) => `---\nname: a\n${yaml}\n---\ndescription: In the body.\n`;
  const described = ["description: Greets.", "description: >\n\n  Folded.", "description: 挨拶"].map(skill);
  for (const text of [...described, "---\r\ndescription:\r\n  Below.\r\n---\r\n"]) assert.ok(isDescribed(text), text);
  const bare = ["description: ", 'description: ""', "description: >-\nlicense: MIT", "license: MIT"].map(skill);
  for (const text of [...bare, "description: No front matter."]) assert.ok(!isDescribed(text), text);
});

test("the front matter's name follows the skill's until it is given one of its own", () => {
  assert.equal(renamed("---\nname: \n---", "", "$&"), "---\nname: $&\n---");
  assert.equal(renamed("---\nname: own\n---", "a", "b"), "---\nname: own\n---");
});
