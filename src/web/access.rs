//! Who may view and who may operate: tokens, the one-time link, sessions and host names.

use std::net::{IpAddr, SocketAddr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::uri::Authority;
use foldhash::HashMap;

use crate::files::pool::lock;
use crate::state::live;
use crate::text::problem::{Context, Problem, Result};

pub const VIEWER_TOKEN: &str = "DATAMAKE_VIEWER_TOKEN";
pub const OPERATOR_TOKEN: &str = "DATAMAKE_OPERATOR_TOKEN";
pub(super) const SESSION_LIFE: Duration = Duration::from_secs(30 * 86_400);
const MOST_SESSIONS: usize = 10_000;
const LONGEST_NAME: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Stranger,
    Viewer,
    Operator,
}

/// Who sent a request.
#[derive(Clone, Debug)]
pub(super) struct Visitor {
    pub role: Role,
    /// As they gave it. Tokens are shared, so it is a courtesy and no proof.
    pub name: String,
    pub signed_in: bool,
}

impl Visitor {
    pub fn new(role: Role, name: &str, signed_in: bool) -> Self {
        let name = name.trim().chars().filter(|c| !c.is_control()).take(LONGEST_NAME).collect();
        Self { role, name, signed_in }
    }

    pub fn operates(&self) -> bool {
        self.role == Role::Operator
    }

    /// What a run records.
    pub fn who(&self) -> String {
        let name = if self.name.is_empty() { "operator" } else { &self.name };
        format!("{name} ({})", if self.signed_in { "web" } else { "API" })
    }
}

/// Secrets are kept as hashes, which compare in constant time.
pub struct Access {
    tokens: Vec<(blake3::Hash, Role)>,
    address: SocketAddr,
    /// In lower case, without ports.
    hosts: Vec<String>,
    link: Mutex<Option<blake3::Hash>>,
    sessions: Mutex<HashMap<blake3::Hash, (Visitor, Instant)>>,
}

fn hash(secret: &str) -> blake3::Hash {
    blake3::hash(secret.trim().as_bytes())
}

fn new_secret() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).context(|| "cannot get random numbers")?;
    Ok(blake3::Hash::from_bytes(bytes).to_hex()[..40].to_owned())
}

/// The name in a `Host` header, in lower case.
pub(super) fn host_name(authority: &str) -> Option<String> {
    let parsed: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    Some(parsed.host().trim_end_matches('.').to_ascii_lowercase())
}

impl Access {
    /// An empty token counts as none.
    pub fn new(
        address: SocketAddr,
        [viewer, operator]: [Option<String>; 2],
        hosts: &[String],
    ) -> Result<Self> {
        let tokens: Vec<_> = [(viewer, Role::Viewer), (operator, Role::Operator)]
            .into_iter()
            .filter_map(|(token, role)| {
                Some((hash(&token.filter(|t| !t.trim().is_empty())?), role))
            })
            .collect();
        if tokens.is_empty() && !(address.ip().is_loopback() && hosts.is_empty()) {
            return Err(Problem::new("a page that other machines can reach needs a token").advise(
                format!("set {VIEWER_TOKEN}, {OPERATOR_TOKEN} or both to long random texts"),
            ));
        }
        if matches!(tokens[..], [(viewer, _), (operator, _)] if viewer == operator) {
            return Err(Problem::new(format!("{VIEWER_TOKEN} and {OPERATOR_TOKEN} are the same"))
                .advise("give them different values, or every viewer could operate"));
        }
        let name = |host: &String| {
            host_name(host).ok_or_else(|| {
                Problem::new(format!("`{host}` is not a host name"))
                    .advise("write it without `https://` or a path")
            })
        };
        let mut hosts = hosts.iter().map(name).collect::<Result<Vec<_>>>()?;
        if !address.ip().is_loopback() {
            hosts.push(live::host().to_ascii_lowercase());
        }
        Ok(Self { tokens, address, hosts, link: Mutex::default(), sessions: Mutex::default() })
    }

    /// Says that the port was chosen by the system.
    pub fn bound_to(&mut self, address: SocketAddr) {
        self.address = address;
    }

    /// With no token, anyone on this machine may view.
    pub(super) fn is_open(&self) -> bool {
        self.tokens.is_empty()
    }

    /// A link that signs one browser in as an operator, if there are no tokens. It replaces the last.
    pub fn new_link(&self) -> Result<Option<String>> {
        if !self.is_open() {
            return Ok(None);
        }
        let code = new_secret()?;
        *lock(&self.link) = Some(hash(&code));
        Ok(Some(format!("http://{}/signin?code={code}", self.address)))
    }

    pub(super) fn spend_link(&self, code: &str) -> bool {
        lock(&self.link).take_if(|link| *link == hash(code)).is_some()
    }

    /// Another site's name can be pointed at this server, so only known names pass. Numbers cannot.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) if ip.is_loopback() || !self.address.ip().is_loopback() => true,
            _ => name == "localhost" || self.is_named(name),
        }
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.hosts.iter().any(|host| host == name)
    }

    pub(super) fn role_of(&self, token: &str) -> Option<Role> {
        self.tokens.iter().find(|(known, _)| *known == hash(token)).map(|(_, role)| *role)
    }

    /// Browsers share cookies between the ports of a host.
    pub(super) fn cookie_name(&self) -> String {
        format!("datamake-{}", self.address.port())
    }

    /// Gives the cookie's value.
    pub(super) fn sign_in(&self, visitor: Visitor) -> Result<String> {
        let (secret, mut sessions) = (new_secret()?, lock(&self.sessions));
        if sessions.len() >= MOST_SESSIONS {
            // Viewers go first, so that they cannot crowd an operator out.
            let oldest = sessions.iter().min_by_key(|(_, (visitor, since))| (visitor.role, *since));
            oldest.map(|(key, _)| *key).and_then(|key| sessions.remove(&key));
        }
        sessions.insert(hash(&secret), (visitor, Instant::now()));
        Ok(secret)
    }

    pub(super) fn session(&self, cookie: &str) -> Option<Visitor> {
        let (visitor, since) = lock(&self.sessions).get(&hash(cookie))?.clone();
        (since.elapsed() < SESSION_LIFE).then_some(visitor)
    }

    pub(super) fn sign_out(&self, cookie: &str) {
        lock(&self.sessions).remove(&hash(cookie));
    }
}

#[cfg(test)]
mod tests {
    use super::{Access, host_name};

    fn answers(address: &str, host: &str) -> bool {
        let tokens = [Some("token".into()), None];
        let access = Access::new(address.parse().unwrap(), tokens, &["Data.Example:443".into()]);
        host_name(host).is_some_and(|name| access.unwrap().answers_to(&name))
    }

    #[test]
    fn only_known_names_and_numbers_pass_as_hosts() {
        for host in ["localhost:9", "LOCALHOST.", "127.0.0.1", "[::1]:7700", "data.example"] {
            assert!(answers("127.0.0.1:7700", host), "{host}");
        }
        for host in ["", "other.example", "localhost.example", "a@localhost", "192.0.2.1"] {
            assert!(!answers("127.0.0.1:7700", host), "{host}");
        }
        assert!(answers("0.0.0.0:7700", "192.0.2.1") && !answers("0.0.0.0:7700", "other.example"));
    }
}
