// `explain` opens only the files that it takes for one session's. It must come to what reading them all does.
import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agentNamed } from '../../src/agents/index.ts';
import { explainFromFiles } from '../../src/collector/replay/explain.ts';
import { replay } from '../../src/collector/replay/replay.ts';
import { loadConfig } from '../../src/config/load.ts';
import { scratchFolder } from '../support/files.ts';
import { RECORDED, type Scenario } from '../support/scenarios.ts';

const config = loadConfig(undefined, {});
const recordedHome = ({ agent, folder }: Scenario) => join(folder, `${agent.replace('-code', '')}-home`);
const databaseOf = ({ channels }: Scenario) => channels.find(({ database }) => database)?.database;

/** Puts the recording where the agent would have. */
function install(scenario: Scenario): string {
  const home = scratchFolder();
  const { discovery, database } = agentNamed(scenario.agent);
  if (discovery) cpSync(recordedHome(scenario), discovery.homes(home, {})[0], { recursive: true });
  else {
    const [folder] = database.places(home, {}).folders;
    mkdirSync(folder, { recursive: true });
    databaseOf(scenario).databaseAt(scenario.folder, folder);
  }
  return home;
}

const found = RECORDED.map(({ agent, scenarios }) => ({
  agent,
  scenarios: scenarios.filter((each) => existsSync(recordedHome(each)) || databaseOf(each)),
})).filter(({ scenarios }) => scenarios.length > 0);

describe.each(found)('$agent', ({ scenarios }) => {
  test.each(scenarios)('$name', async (scenario) => {
    const home = install(scenario);
    const now = Date.UTC(2100, 0);
    const { snapshot } = await replay([home], { config, at: now });
    for (const { id, status, stall_reason, context_tokens, cost_usd } of snapshot.sessions) {
      const choose = (sessions) => sessions.find((session) => session.id === id);
      const onUnreadable = (path) => expect.unreachable(path);
      const session = await explainFromFiles({
        config,
        home,
        env: {},
        now,
        start: id.slice(0, -1),
        choose,
        onUnreadable,
      });
      const cost = cost_usd && expect.closeTo(cost_usd, 5);
      expect(session).toMatchObject({ id, status, stall_reason, context_tokens, cost_usd: cost });
      expect(session.timeline.at(-1)).toMatchObject({ status, stall_reason, context_tokens, cost_usd: cost });
    }
  });
});
