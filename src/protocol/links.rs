//! Validates and resolves the links that a server returns, and redacts them for errors and logs.

use reqwest::Url;
use serde::Deserialize;

use crate::error::{Code, Error, Result};

pub const STATEMENT_PATH: &str = "/v1/statement";

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct TrustedHost {
    /// The host name, normalized as by `Url`.
    host: String,
    port: Option<u16>,
}

/// The origins that may receive credentials.
#[derive(Debug)]
pub struct TrustPolicy {
    /// The coordinator's origin and `basePath`.
    pub base_url: Url,
    pub trusted_hosts: Vec<TrustedHost>,
}

impl TrustPolicy {
    fn is_trusted_host(&self, url: &Url) -> bool {
        self.trusted_hosts.iter().any(|trusted| {
            url.host_str() == Some(&trusted.host)
                && (trusted.port.is_none() || trusted.port == url.port_or_known_default())
        })
    }

    /// Returns the URL to request for `link`: under `base`, which accepted the statement, unless `link` is on a trusted
    /// host.
    /// Behind a tunnel or a TLS terminator the server does not know its external address.
    pub fn resolve_link(&self, base: &Url, link: &str) -> Result<Url> {
        let link = resolve_url(base, link)?;
        if link.origin() != base.origin() && self.is_trusted_host(&link) && !is_downgrade(base, &link) {
            return Ok(link);
        }
        let mut url = base.clone();
        let lacks_prefix = link.path().starts_with("/v1/") && !link.path().starts_with(&join_path(base, "/v1/"));
        url.set_path(&if lacks_prefix { join_path(base, link.path()) } else { link.path().to_owned() });
        url.set_query(link.query());
        Ok(url)
    }

    /// Returns the target of a redirect from `from`, or an error if the target may not receive credentials.
    pub fn resolve_redirect(&self, from: &Url, location: &str) -> Result<Url> {
        let to = resolve_url(from, location)?;
        let is_upgrade = to.host() == self.base_url.host() && to.scheme() == "https" && to.port().is_none();
        let is_coordinator = to.origin() == self.base_url.origin() || (is_upgrade && self.base_url.scheme() == "http");
        let is_insecure = is_downgrade(from, &to);
        if !is_insecure && (is_coordinator || self.is_trusted_host(&to)) {
            return Ok(to);
        }
        let message = format!("the server redirects to {}", format_origin(&to));
        if is_insecure {
            let reason = "a redirect from https to http is never followed, even to a host in trustedHosts";
            return Err(Error::new(Code::UntrustedRedirect, format!("{message}; {reason}")));
        }
        Err(Error::new(Code::UntrustedRedirect, message)
            .with_option("trustedHosts")
            .with_hint("add that host to the trustedHosts option to follow it with your credentials"))
    }
}

/// Resolves `link` against `base`, and removes any user name and password from the result.
pub fn resolve_url(base: &Url, link: &str) -> Result<Url> {
    let mut url = base.join(link).map_err(|cause| Error::malformed(format!("a link is not a valid URL: {cause}")))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Error::malformed(format!("a link has the scheme {:?}, expected http or https", url.scheme())));
    }
    if url.set_username("").is_err() || url.set_password(None).is_err() {
        return Err(Error::malformed("a link has no host"));
    }
    Ok(url)
}

pub fn is_downgrade(from: &Url, to: &Url) -> bool {
    from.scheme() == "https" && to.scheme() != "https"
}

pub fn format_origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn join_path(base: &Url, path: &str) -> String {
    [base.path().trim_end_matches('/'), path].concat()
}

pub fn join_url(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&join_path(base, path));
    url
}

pub fn build_query_path(id: &str) -> String {
    format!("/v1/query/{}", super::headers::encode_form_value(id))
}

/// Returns the origin and path prefix of `statement_url`, the URL that accepted a statement.
pub fn get_base_url(statement_url: &Url) -> Url {
    let mut base = statement_url.clone();
    base.set_path(statement_url.path().trim_end_matches('/').strip_suffix(STATEMENT_PATH).unwrap_or("/"));
    base.set_query(None);
    base
}

/// Returns true if `link`, the `nextUri` of a POST response, shows that the statement starts only when `link` is
/// requested.
pub fn is_queued(link: &str) -> bool {
    link.contains("/statement/queued/")
}

pub fn is_executing(link: &str) -> bool {
    link.contains("/executing/")
}

/// Returns true if `link` has a `slug` query parameter, which only PrestoDB uses.
pub fn is_prestodb(link: &Url) -> bool {
    link.query_pairs().any(|(name, _)| name == "slug")
}

/// Sets the page size and format parameters on a `nextUri`. Other query parameters keep their original encoding.
pub fn set_page_parameters(url: &mut Url, target_bytes: Option<usize>, is_binary: bool) {
    let original_query = url.query().unwrap_or_default();
    let is_executing = is_executing(url.path());
    // The link of a queued query can return the first page.
    if !(is_executing || is_binary && is_queued(url.path())) {
        return;
    }
    // PrestoDB repeats `binaryResults` in its links, and a session may have set its own `targetResultSize`.
    let mut pairs: Vec<String> = original_query
        .split('&')
        .filter(|pair| !pair.is_empty() && !pair.starts_with("binaryResults="))
        .map(str::to_owned)
        .collect();
    if let Some(bytes) = target_bytes
        && is_executing
        && !original_query.contains("targetResultSize=")
    {
        pairs.push(format!("targetResultSize={}kB", bytes / 1024));
    }
    if is_binary && is_prestodb(url) {
        pairs.push("binaryResults=true".to_owned());
    }
    let query = pairs.join("&");
    url.set_query(if query.is_empty() { None } else { Some(&query) });
}

/// Returns the parts of `url` that grant access on their own: slugs, signatures and token ids.
pub fn find_secrets(url: &Url) -> impl Iterator<Item = &str> {
    let is_query_id = |part: &str| {
        part.len() > 16 && part.as_bytes()[..8].iter().all(u8::is_ascii_digit) && part.as_bytes()[8] == b'_'
    };
    let path_secrets = url.path().split('/').filter(move |part| part.len() >= 16 && !is_query_id(part));
    let query_secrets = url.query().unwrap_or_default().split('&').filter_map(|pair| Some(pair.split_once('=')?.1));
    path_secrets.chain(query_secrets.filter(|value| value.len() >= 6))
}

/// Replaces the rest of each `/statement/` link in `text` with `***`.
pub fn redact_slugs(text: &str) -> String {
    const MARKER: &str = "/statement/";
    let mut parts = text.split(MARKER);
    let start = parts.next().unwrap_or_default().to_owned();
    let is_link_char = |c: char| !c.is_whitespace() && !"\"'<>".contains(c);
    parts.fold(start, |text, part| text + MARKER + "***" + part.trim_start_matches(is_link_char))
}

/// Formats `url` for errors and logs, without its secrets.
pub fn redact_url(url: &Url) -> String {
    let mut parts: Vec<&str> = url.path().split('/').collect();
    // The slug precedes the page number, and is redacted regardless of its length.
    if let [.., "queued" | "executing", _, slug, _] = parts.as_mut_slice() {
        *slug = "***";
    }
    let path = find_secrets(url).fold(parts.join("/"), |path, secret| path.replace(secret, "***"));
    format!("{}{path}", format_origin(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_policy(base_url: &str) -> TrustPolicy {
        let trusted_hosts = serde_json::from_str(r#"[{"host":"a.test"},{"host":"b.test","port":8443}]"#).unwrap();
        TrustPolicy { base_url: base_url.parse().unwrap(), trusted_hosts }
    }

    #[test]
    fn resolves_links_against_base_url_unless_host_is_trusted() {
        let policy = create_policy("https://gateway.test/presto");
        let resolve_to_string = |link: &str| policy.resolve_link(&policy.base_url, link).unwrap().to_string();
        assert_eq!(resolve_to_string("http://inner.test:8080/v1/x?slug=s"), "https://gateway.test/presto/v1/x?slug=s");
        assert_eq!(resolve_to_string("http://gateway.test/presto/v1/x"), "https://gateway.test/presto/v1/x");
        assert_eq!(resolve_to_string("https://inner.test//inner.test/x"), "https://gateway.test//inner.test/x");
        assert_eq!(resolve_to_string("https://u:p@a.test:1/v1/x"), "https://a.test:1/v1/x");
        assert_eq!(resolve_to_string("http://a.test/v1/x"), "https://gateway.test/presto/v1/x");
        assert_eq!(resolve_to_string("https://b.test/v1/x"), "https://gateway.test/presto/v1/x");
    }

    #[test]
    fn rejects_redirects_to_untrusted_hosts_or_from_https_to_http() {
        let is_allowed =
            |base_url: &str, to: &str| create_policy(base_url).resolve_redirect(&base_url.parse().unwrap(), to).is_ok();
        assert!(is_allowed("http://home.test:8080", "/elsewhere"));
        assert!(is_allowed("http://home.test", "https://home.test/v1/statement"));
        assert!(is_allowed("https://home.test", "https://b.test:8443/"));
        assert!(!is_allowed("http://home.test:8080", "http://home.test:9090/"));
        assert!(!is_allowed("https://home.test", "http://a.test/"));
        assert!(!is_allowed("https://home.test", "https://a.test.other.test/"));
    }
}
