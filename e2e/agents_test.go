package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
)

func TestRewrittenCommandRunsInAContainer(t *testing.T) {
	p := newProject(t, files{
		"sub/package.json": `{"scripts": {"test": "node --test"}}`,
		"sub/a.test.js":    nodeTest(`test('contained', () => { assert.equal(process.env.CI, '1'); assert.equal(process.cwd(), '/work/project/sub'); });`),
	})
	payload, err := json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": p.dir,
		"tool_input": map[string]string{"command": "cd sub && CI=1 npm test 2>&1 | tail"},
	})
	check(t, err)
	var answer struct {
		HookSpecificOutput struct{ UpdatedInput struct{ Command string } }
	}
	p.withEnv("HOME="+p.home).gsdWithInput(string(payload), "hook", "claude").wantCode(0).decode(&answer)
	p.startProgram("", "sh", "-c", answer.HookSpecificOutput.UpdatedInput.Command).wait().wantPass(1)
}

// mcpClient drives gsd with the TypeScript SDK, which checks each result against the tool's schema.
const mcpClient = `
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
const client = new Client({ name: 'test', version: '1' });
await client.connect(new StdioClientTransport({ command: 'gsd', args: ['mcp'], env: process.env }));
const call = async (name, args) => (await client.callTool({ name, arguments: args }, undefined, { timeout: 120000 })).structuredContent;
const finish = async (run) => run.outcome === 'running' ? finish(await call('test_wait', { runId: run.runId })) : run;
const tools = (await client.listTools()).tools.filter((tool) => tool.outputSchema).map((tool) => tool.name).sort().join();
const cwd = process.argv[2];
const all = await finish(await call('test_run', { cwd }));
const one = await finish(await call('test_run', { cwd, pattern: 'passes', async: true }));
const capped = await finish(await call('test_run', { cwd: process.argv[3] }));
console.log(JSON.stringify({ tools, all, one, capped }));
await client.close();
`

func TestMCPWithAnotherClient(t *testing.T) {
	p := newProject(t, nodeProject(passes+"\ntest('fails', () => assert.equal(1, 2));"))
	if _, err := exec.LookPath("npm"); err != nil && !required() {
		t.Skip("needs npm, for the TypeScript SDK")
	}
	slow := p.in("../slow")
	slow.write(nodeProject("test('waits', () => new Promise((done) => setTimeout(done, 20000)));"))
	slow.write(files{"gsd.toml": "[limits]\nhard_cap = '1s'\n"})
	client := p.in("../client")
	client.write(files{"package.json": "{}", "client.mjs": mcpClient})
	client.sh("npm install --prefer-offline --no-audit --ignore-scripts @modelcontextprotocol/sdk@1.32.3")

	type run struct {
		OK, Parsed         bool
		Framework, Outcome string
		Passed, Failed     int
		Failures           []struct {
			File, Detail string
			Line         int
		}
	}
	var got struct {
		Tools            string
		All, One, Capped run
	}
	r := client.startProgram("", "node", "client.mjs", p.dir, slow.dir).wait().wantCode(0)
	r.decode(&got)
	r.require(got.Tools == "detect_test_framework,explain_failure,test_logs,test_parseOutput,test_run,test_triage,test_wait", "the tools differ")
	r.require(!got.All.OK && got.All.Parsed && got.All.Framework == "node" && got.All.Passed == 1 && got.All.Failed == 1, "the suite did not fail")
	r.require(got.All.Failures[0].Line == 3 && strings.Contains(got.All.Failures[0].Detail, "expected: 2"), "the failure is not explained")
	r.require(got.One.OK && got.One.Passed == 1, "the pattern did not select one test")
	r.require(got.Capped.Outcome == "reaped", "the project's hard cap did not bound the timeout")
}
