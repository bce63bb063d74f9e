//! The part of the shell's environment that a server needs in order to behave as it does there.

use simgate_calllog::is_secret_name;
use simgate_variables::{Kind, common, environment, given_settings, has_login};

use crate::server::{Server, Session};

/// The variables by which an HTTP client finds its proxy and its certificates.
const NETWORK_NAMES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

pub(super) struct Environment {
    /// The names and values that may be written into a client's settings.
    pub(super) settings: Vec<(String, String)>,
    /// The names of the variables that are set, and hold a key or a password.
    pub(super) secrets: Vec<String>,
    /// The names of the keys and proxies that the user may set later.
    pub(super) optional: Vec<String>,
}

impl Environment {
    pub(super) fn of<S: Server>(session: &Session<S>) -> Self {
        let server = session.server();
        let declared = [S::VARIABLES, common::ALL].concat();
        let own = server
            .variables()
            .into_iter()
            .chain(given_settings(&declared));
        let mut wanted = Vec::from_iter(own.map(|(name, value)| (name.to_owned(), value)));
        wanted.extend_from_slice(server.scheduler().map_or(&[], |it| it.variables()));

        let keys = declared
            .iter()
            .filter(|it| it.kind == Kind::Secret && !it.is_prefix());
        let mut optional = Vec::from_iter(keys.map(|key| key.name.to_owned()));
        if session.tools().iter().any(|tool| tool.policy.remote) {
            let spellings = NETWORK_NAMES.map(|name| [name.to_owned(), name.to_lowercase()]);
            optional.extend(spellings.into_iter().flatten());
        }
        let is_needed = |name: &String| {
            optional.contains(name)
                || (declared.iter()).any(|it| it.is_prefix() && name.starts_with(it.name))
                || (server.scheduler().is_some() && simgate_jobs::is_engine_setting(name))
        };
        let set = environment().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut set =
            Vec::from_iter(set.filter(|(name, value)| is_needed(name) && !value.is_empty()));
        set.sort();
        wanted.extend(set);

        let known_secrets = session.secrets();
        let (mut settings, mut secrets) = (Vec::<(String, String)>::new(), Vec::new());
        for (name, value) in wanted {
            if secrets.contains(&name) || settings.iter().any(|(known, _)| *known == name) {
                continue;
            }
            let holds_secret = known_secrets.remove_from_text(&value) != value;
            if is_secret_name(&name) || has_login(&name, &value) || holds_secret {
                secrets.push(name);
            } else {
                settings.push((name, value));
            }
        }
        optional.retain(|name| {
            !secrets.contains(name) && settings.iter().all(|(known, _)| known != name)
        });
        Self {
            settings,
            secrets,
            optional,
        }
    }
}
