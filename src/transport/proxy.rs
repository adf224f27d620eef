//! The credentials of a proxy, which its error pages can echo.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::Url;

/// Returns the password and the Basic credentials in each of `proxy_urls`.
pub fn extract_secrets(proxy_urls: &[String]) -> Vec<String> {
    let mut secrets = Vec::new();
    for text in proxy_urls {
        // An environment variable may omit the scheme.
        let authority = text.split_once("://").map_or(text.as_str(), |(_, authority)| authority);
        let Ok(url) = Url::parse(&format!("http://{authority}")) else { continue };
        let user = percent_decode_str(url.username()).decode_utf8_lossy();
        let password = percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy();
        if !user.is_empty() || !password.is_empty() {
            secrets.push(BASE64_STANDARD.encode(format!("{user}:{password}")));
            secrets.push(password.into_owned());
        }
    }
    secrets
}
