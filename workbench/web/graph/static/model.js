// Who depends on whom, and where each plugin goes in the drawing.

export const STATES = {
  active: { mark: "●", word: "active", tone: "good" },
  loading: { mark: "◐", word: "loading", tone: "accent" },
  pending: { mark: "◇", word: "waiting", tone: "warn" },
  failed: { mark: "✕", word: "failed", tone: "bad" },
  off: { mark: "○", word: "off", tone: "" },
};

/** Gives each plugin `uses`, `usedBy`, `below` (all that it rests on) and `depth`. Returns them by id. */
export function link(plugins) {
  const byId = new Map(plugins.map((plugin) => [plugin.id, { ...plugin, usedBy: [] }]));
  for (const plugin of byId.values()) {
    plugin.uses = [...new Set(plugin.injects.map((item) => byId.get(item.provider)))].filter(Boolean);
    for (const provider of plugin.uses) provider.usedBy.push(plugin);
  }
  for (const plugin of byId.values()) measure(plugin);
  return byId;
}

function measure(plugin) {
  if (plugin.below) return;
  plugin.below = new Set();
  plugin.depth = 0;
  for (const provider of plugin.uses) {
    measure(provider);
    plugin.depth = Math.max(plugin.depth, provider.depth + 1);
    for (const other of [provider, ...provider.below]) plugin.below.add(other);
  }
}

/** The providers that it does not also reach through another. Drawing every edge would be a tangle. */
export const nearest = (plugin) =>
  plugin.uses.filter((provider) => !plugin.uses.some((other) => other.below.has(provider)));

/** [title, plugins] for each layer, the top one first. Each wish is a layer, and they share a box. */
export function boxes(layers, plugins) {
  const title = (layer) => (layer.startsWith("wish ") ? "wishes" : layer);
  const titles = [...new Set(layers.map(title))].reverse();
  return titles.map((name) => [name, plugins.filter((plugin) => title(plugin.layer) === name)]);
}

/** A box's rows. Plugins that provide nothing come first; below, each provider is under its consumers. */
export function tiers(plugins) {
  const rank = (plugin) => (plugin.provides.length ? plugin.depth : Number.MAX_SAFE_INTEGER);
  const ranks = [...new Set(plugins.map(rank))].sort((a, b) => b - a);
  return ranks.map((value) => plugins.filter((plugin) => rank(plugin) === value));
}
