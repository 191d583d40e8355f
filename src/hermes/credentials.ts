// Which credential an agent's Hermes sends to which address. It follows `runtime_provider.py` and `gateway/config.py`.

import type { Fleet } from '../fleet/fleet.ts';
import { isRecord } from '../system/collections.ts';
import { readConfig } from './config.ts';
import { hermesHost } from './gateway/host.ts';
import type { HermesHome } from './home.ts';
import { HOME_PATHS } from './layout.ts';
import {
  fallbackRoutes,
  isOnHost,
  type ModelService,
  providerName,
  PROVIDERS,
  speaksAnthropic,
  variableNamedAfterHost,
} from './providers.ts';
import { asFields, asFlag, asList, asText, type Fields } from './values.ts';
import { agentVariables, processVariables, secretManagerFor, type Variables } from './variables.ts';

export type ChatService = 'telegram' | 'discord' | 'slack';

export interface Credential {
  service: ChatService | ModelService;
  /** The base address that Hermes sends it to. */
  url: string;
  secret: string;
}

/** What an agent needs credentials for. A provider works with any one key of its pool, and Slack needs every token. */
export interface CredentialUse {
  need: 'platform' | 'model' | 'fallback';
  /** The platform or the provider. */
  name: string;
  credentials: Credential[];
  /** Why there are none. */
  whyNone?: string;
}

/** Values that are yet to be written. */
export interface ProposedSettings {
  variables?: Variables;
  config?: Fields;
}

export const BOTS: Record<ChatService, { variable: string; url: string }> = {
  telegram: { variable: 'TELEGRAM_BOT_TOKEN', url: 'https://api.telegram.org/bot' },
  discord: { variable: 'DISCORD_BOT_TOKEN', url: 'https://discord.com/api/v10' },
  slack: { variable: 'SLACK_BOT_TOKEN', url: 'https://slack.com/api' },
};

const PLACEHOLDER = /^(?:.{0,3}|changeme|placeholder|your[_-]api[_-]key(?:_here)?|example|dummy|null|none)$/i;
/** An Anthropic login, which the list of models does not take. */
const SUBSCRIPTION_TOKEN = /^(?:sk-ant-(?!api)|eyJ|cc-)/;

/** pj cannot tell what Hermes would use. */
class Unresolved extends Error {}

/** The agent's bots, its model and its fallbacks, each with the credentials that Hermes would send. */
export function credentialUses(fleet: Fleet, home: HermesHome, proposed: ProposedSettings = {}): CredentialUse[] {
  if (home.once(readConfig).problem && !proposed.config) {
    return [{ need: 'model', name: 'its provider', credentials: [], whyNone: 'the config cannot be read' }];
  }
  const settings = new AgentSettings(fleet, home, proposed);
  const main = settings.mainProvider();
  return [
    ...botUses(settings),
    ...(main ? [toUse('model', main, () => modelCredentials(settings, main, settings.model))] : []),
    ...fallbackRoutes(settings.config).map(({ provider: name, entry }) =>
      toUse('fallback', name, () => modelCredentials(settings, name, entry)),
    ),
    // Hermes turns to any provider whose key it has for its side tasks. The key named after OpenAI may be anyone's.
    ...Object.keys(PROVIDERS)
      .filter(
        (name) =>
          name !== main &&
          PROVIDERS[name]?.keyVariables.some((key) => key !== 'OPENAI_API_KEY' && proposed.variables?.has(key)),
      )
      .map((name) => toUse('fallback', name, () => modelCredentials(settings, name, {}))),
  ];
}

/** The tokens of the agent's bots. */
export function botTokens(fleet: Fleet, home: HermesHome, proposed: ProposedSettings = {}): Credential[] {
  return botUses(new AgentSettings(fleet, home, proposed)).flatMap(({ credentials }) => credentials);
}

/** The names under which `auth.json` may hold what answers the agent's chats. Nothing if no provider can be told. */
export function mainLoginNames(fleet: Fleet, home: HermesHome, proposed: ProposedSettings = {}): string[] | undefined {
  const settings = new AgentSettings(fleet, home, proposed);
  const name = settings.mainProvider();
  if (name === undefined) return undefined;
  return [name, customPoolName(settings, name, namedEndpoint(settings, name) ?? settings.model)];
}

/** An agent's config, variables and pools of keys. */
class AgentSettings {
  readonly config: Fields;
  readonly model: Fields;
  readonly #variables: Variables;
  readonly #processVariables: Variables;

  constructor(
    private readonly fleet: Fleet,
    private readonly home: HermesHome,
    { config, variables }: ProposedSettings,
  ) {
    const withProposed = (present: Variables): Variables => (variables ? new Map([...present, ...variables]) : present);
    this.config = config ?? home.once(readConfig).settings;
    this.model = asFields(this.config.model);
    this.#variables = withProposed(agentVariables(fleet, home));
    this.#processVariables = withProposed(processVariables(fleet, home));
  }

  variable(name: string | undefined): string | undefined {
    return asText(this.#variables.get(name ?? '')?.trim());
  }

  secret(name: string | undefined): string | undefined {
    const value = this.variable(name);
    const manager = name && secretManagerFor(this.home, name, value !== undefined);
    if (manager) throw new Unresolved(`Hermes takes ${name} from ${manager}`);
    return usable(value);
  }

  /** A text of the config, with its `${NAME}` filled in. */
  text(value: unknown): string | undefined {
    return asText(value)
      ?.trim()
      .replace(/\$\{(?:env:)?([^}]+)\}/g, (reference, name: string) => {
        const found = this.#processVariables.get(name);
        const isKnown = found !== undefined && !secretManagerFor(this.home, name, true);
        if (!isKnown) throw new Unresolved(`pj cannot tell what ${reference} stands for`);
        return found;
      });
  }

  mainProvider(): string | undefined {
    const written = asText(this.model.provider) ?? asText(asFields(this.model.default).provider);
    const named = providerName(written ?? this.variable('HERMES_INFERENCE_PROVIDER') ?? 'auto');
    if (named !== 'auto') return named;
    const url = asText(this.model.base_url);
    if (url && !['openrouter.ai', 'anthropic.com', 'openai.com'].some((host) => isOnHost(url, host))) return 'custom';
    const hasKey = (name: string): boolean =>
      (name === 'openrouter' && this.pool(name).length > 0) ||
      (PROVIDERS[name]?.keyVariables ?? []).some((variable) => usable(this.variable(variable)));
    return Object.keys(PROVIDERS).find(hasKey) ?? asText(asFields(this.home.json(HOME_PATHS.logins)).active_provider);
  }

  /** A profile with no pool of its own for a provider uses the default home's. */
  pool(name: string): Fields[] {
    const pools = [this.home, hermesHost(this.fleet).defaultHome].map((home) =>
      asList(asFields(asFields(home.json(HOME_PATHS.logins)).credential_pool)[name]).filter(isRecord),
    );
    return pools.find((entries) => entries.length > 0) ?? [];
  }
}

function toUse(need: CredentialUse['need'], name: string, find: () => Credential[]): CredentialUse {
  try {
    const credentials = find();
    return { need, name, credentials, whyNone: credentials.length > 0 ? undefined : 'pj finds no key for it' };
  } catch (error) {
    if (error instanceof Unresolved) return { need, name, credentials: [], whyNone: error.message };
    throw error;
  }
}

function botUses(settings: AgentSettings): CredentialUse[] {
  const { config } = settings;
  return (Object.keys(BOTS) as ChatService[]).flatMap((service) => {
    const { variable, url } = BOTS[service];
    const places = [
      asFields(config.gateway),
      asFields(asFields(config.gateway).platforms),
      asFields(config.platforms),
      config,
    ];
    const blocks = places.map((place) => asFields(place[service]));
    const setting = (read: (block: Fields) => unknown): unknown =>
      blocks.map(read).findLast((value) => value !== undefined);
    const inConfig = setting(({ token }) => token);
    const isEnabled = asFlag(setting(({ enabled }) => enabled)) ?? settings.variable(variable) !== undefined;
    if (!isEnabled) return [];
    return toUse('platform', service, () => {
      const token = settings.secret(variable) ?? usable(settings.text(inConfig)) ?? '';
      const ownUrl =
        service === 'telegram' ? settings.text(setting(({ extra }) => asFields(extra).base_url)) : undefined;
      const tokens = service === 'slack' ? token.split(',').map((one) => one.trim()) : [token];
      return tokens.filter(Boolean).map((secret) => ({ service, url: ownUrl ?? url, secret }));
    });
  });
}

/** `route` is the config's `model`, or one of its fallbacks. */
function modelCredentials(settings: AgentSettings, name: string, route: Fields): Credential[] {
  const known = PROVIDERS[name];
  const endpoint = known ? undefined : namedEndpoint(settings, name);
  if (endpoint) return customCredentials(settings, name, endpoint);
  const isFallback = route !== settings.model;
  if (name === 'custom') {
    const url = (isFallback ? undefined : settings.variable('CUSTOM_BASE_URL')) ?? route.base_url;
    return customCredentials(settings, name, { ...route, base_url: url, api_key: route.api_key ?? route.api });
  }
  const { service, url: usualUrl } = known ?? {};
  if (!known || !service || !usualUrl) throw new Unresolved('pj knows no free call that proves its key or login');

  const chosenUrl = isFallback ? settings.text(route.base_url) : configuredUrl(settings, name);
  const ownUrl = chosenUrl ?? settings.variable(known.urlVariable);
  const url = ownUrl ?? usualUrl;
  const ownKey = isFallback ? routeKey(settings, route) : undefined;
  if (ownKey) return [{ service, url, secret: ownKey }];
  if (name === 'openrouter' && chosenUrl && !isOnHost(url, 'openrouter.ai')) {
    throw new Unresolved('pj cannot tell which key Hermes sends to its address');
  }
  const usesPool = name !== 'openrouter' || !(ownUrl ?? settings.variable('OPENAI_BASE_URL'));
  const pooled = (usesPool ? pooledKeys(settings, name) : []).map((key) => ({
    service,
    url: key.url === undefined || key.url === usualUrl ? url : key.url,
    secret: key.secret,
  }));
  const keys = [...new Set(known.keyVariables.flatMap((variable) => settings.secret(variable) ?? []))];
  if (name === 'anthropic' && keys.some((key) => SUBSCRIPTION_TOKEN.test(key))) throw new Unresolved('it uses a login');
  // OpenRouter gets the key for OpenAI only when there is no other.
  const lastResort = name === 'openrouter' && keys.length + pooled.length > 1 && settings.variable('OPENAI_API_KEY');
  return [...keys.filter((key) => key !== lastResort).map((secret) => ({ service, url, secret })), ...pooled];
}

/** Hermes does not go by `model.base_url` for every provider. */
function configuredUrl(settings: AgentSettings, name: string): string | undefined {
  if (name === 'openrouter') return settings.variable('CUSTOM_BASE_URL');
  const url =
    providerName(asText(settings.model.provider) ?? '') === name ? settings.text(settings.model.base_url) : undefined;
  if (!url || name !== 'anthropic') return url;
  if (isOnHost(url, 'azure.com')) throw new Unresolved('pj knows no free call that proves a key of Azure');
  return isOnHost(url, 'anthropic.com') || isOnHost(url, 'claude.com') || speaksAnthropic(url) ? url : undefined;
}

function namedEndpoint({ config }: AgentSettings, name: string): Fields | undefined {
  const keyed = Object.entries(asFields(config.providers)).map(([key, value]): Fields => {
    const entry = asFields(value);
    return { ...entry, key, base_url: entry.api ?? entry.url ?? entry.base_url };
  });
  const wanted = name.replace(/^custom:/, '');
  const isWanted = (entry: Fields): boolean =>
    [entry.key, entry.name].some((own) => asText(own)?.trim().toLowerCase().replaceAll(' ', '-') === wanted);
  return [...keyed, ...asList(config.custom_providers).filter(isRecord)].find(
    (entry) => entry.base_url && isWanted(entry),
  );
}

function customCredentials(settings: AgentSettings, name: string, endpoint: Fields): Credential[] {
  const url = settings.text(endpoint.base_url);
  if (!url) throw new Unresolved('the config gives it no address');
  if (endpoint.key_cmd || endpoint.extra_headers)
    throw new Unresolved('it has a command or headers of its own to log in');
  const vendor = Object.values(PROVIDERS).find((known) => known.url && isOnHost(url, new URL(known.url).hostname));
  const isAnthropic = speaksAnthropic(url) || (endpoint.api_mode ?? endpoint.transport) === 'anthropic_messages';
  const service = vendor?.service ?? (isAnthropic ? 'anthropic' : 'openai');
  const ownKey = service === 'openrouter' && name === 'custom' ? undefined : routeKey(settings, endpoint);
  const key = ownKey ?? settings.secret(variableNamedAfterHost(url));
  const pooled = pooledKeys(settings, customPoolName(settings, name, endpoint)).map(({ secret }) => secret);
  return [...new Set([...pooled, ...(key ? [key] : [])])].map((secret) => ({ service, url, secret }));
}

function customPoolName({ config }: AgentSettings, name: string, endpoint: Fields): string {
  const atSameAddress = asList(config.custom_providers)
    .filter(isRecord)
    .find((entry) => entry.base_url === endpoint.base_url);
  const ownName = asText(endpoint.name ?? endpoint.key ?? atSameAddress?.name) ?? name;
  return `custom:${ownName.trim().toLowerCase().replaceAll(' ', '-')}`;
}

function routeKey(settings: AgentSettings, route: Fields): string | undefined {
  const fromVariable = (): string | undefined => settings.secret(asText(route.key_env ?? route.api_key_env));
  const inline = (): string | undefined => usable(settings.text(route.api_key));
  // Only an entry of `providers` prefers its variable.
  return route.key === undefined ? (inline() ?? fromVariable()) : (fromVariable() ?? inline());
}

/** The keys that were added by hand. The pool's other entries stand for variables or for the config. */
function pooledKeys(settings: AgentSettings, name: string): { secret: string; url?: string }[] {
  const entries = settings.pool(name);
  if (entries.some(({ auth_type: type }) => type === 'oauth')) throw new Unresolved('it uses a login');
  return entries.flatMap(({ source, access_token: token, base_url: url }) => {
    const secret = /^(?:env:|config:|model_config)/.test(asText(source) ?? '') ? undefined : usable(asText(token));
    return secret ? [{ secret, url: asText(url) }] : [];
  });
}

function usable(secret: string | undefined): string | undefined {
  if (secret?.startsWith('op://')) throw new Unresolved('its value is a reference to 1Password');
  return secret === undefined || PLACEHOLDER.test(secret) ? undefined : secret;
}
