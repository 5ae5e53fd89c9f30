package diagnose

// These are the signatures of an installer that failed.

var peerConflict = simple(
	"The project's dependencies disagree on the version of a peer dependency.",
	"Change the versions so that they agree. If you install with --legacy-peer-deps, put legacy-peer-deps=true "+
		"in the project's .npmrc, or pass --env npm_config_legacy_peer_deps=true.",
	`^npm (?:error|ERR!) (?:code ERESOLVE|ERESOLVE (?:unable to|could not) resolve)`,
	`ERR_PNPM_PEER_DEP_ISSUES`,
)

var staleLockfile = simple(
	"The lockfile does not match the manifest, so CI would refuse it.",
	"Run the package manager's install on your machine, and commit the lockfile that it writes.",
	"`npm ci` can only install packages when .* in sync",
	`ERR_PNPM_(?:OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH)`,
	`^error Your lockfile needs to be updated`,
	`The lockfile would have been modified by this install`,
	"The lockfile at `.*` needs to be updated, but `--locked`",
	`^error: .*lock file .*--locked was passed`,
	`lockfile can't be updated because frozen mode is set`,
)

var registryLogin = simple(
	"A registry asked for credentials. gsd sends none unless you ask.",
	"Export the token and pass --install-secret NAME, or list NAME under install_secrets in your [defaults]. "+
		"NAME is the variable that .npmrc names or any that holds its token, PIP_INDEX_URL, UV_DEFAULT_INDEX, "+
		"GOPROXY or CARGO_REGISTRIES_<REGISTRY>_TOKEN.",
	`^npm (?:error|ERR!) code (?:E401|E403|ENEEDAUTH)`,
	`ERR_PNPM_FETCH_40[13]`,
	`YN0041: .*Invalid authentication`,
	`^error .*Request failed \\?"40[13] `,
	`^(?:WARNING: 401 Error, Credentials not correct|User for \S+:)`,
	`lack of valid authentication credentials`,
	`fatal: could not read Username for`,
	`\breading https?://\S+/@v/\S+ 40[13] `,
	"(?:no token found for|token rejected for) `",
)

var untrustedCertificate = simple(
	"A server's certificate comes from an authority that is not trusted, as behind a company's proxy.",
	"Save that authority's certificate as a PEM file, and export NODE_EXTRA_CA_CERTS=FILE before you run gsd. "+
		"gsd passes it on to the tools of every language.",
	`\b(?:SELF_SIGNED_CERT_IN_CHAIN|DEPTH_ZERO_SELF_SIGNED_CERT)\b`,
	`\bUNABLE_TO_(?:GET_ISSUER_CERT_LOCALLY|VERIFY_LEAF_SIGNATURE)\b`,
	`self.signed certificate in certificate chain|unable to get local issuer certificate`,
	`x509: certificate signed by unknown authority`,
	`invalid peer certificate: UnknownIssuer`,
)
