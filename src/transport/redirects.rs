//! The redirect loop for coordinator and storage requests. Each caller decides which redirects it trusts.

use reqwest::Url;

use super::message::Response;
use crate::error::{Code, Error, Result};
use crate::protocol::links;

const MAX_REDIRECT_COUNT: usize = 10;

/// Calls `send_request` for `url` and for each redirect target, and returns the last request and its response.
///
/// `resolve_location` receives the redirecting URL and its `Location` header. It returns the next URL, an error to
/// reject the redirect, or `None` to return the redirect response to the caller.
pub async fn follow_redirects<R, F: Future<Output = Result<(R, Response)>>>(
    mut url: Url,
    send_request: impl Fn(Url) -> F,
    resolve_location: impl Fn(&Url, &str) -> Result<Option<Url>>,
) -> Result<(R, Response)> {
    for _ in 0..=MAX_REDIRECT_COUNT {
        let (request, response) = send_request(url).await?;
        let next_url = match response.get_redirect_location() {
            Some(location) => resolve_location(&response.url, &location)?,
            None => None,
        };
        match next_url {
            Some(next_url) => url = next_url,
            None => return Ok((request, response)),
        }
    }
    let message = format!("{} exceeded the limit of {MAX_REDIRECT_COUNT} redirects", links::format_origin(&url));
    Err(Error::new(Code::TooManyRedirects, message))
}
