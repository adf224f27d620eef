//! The engines' OAuth2 flow: opens a login URL for the user, and then polls the token server.

use std::time::{Duration, Instant};

use reqwest::{Method, Url};
use serde::Deserialize;

use super::callbacks::{CallbackRequest, Callbacks};
use super::message::Response;
use crate::error::{Code, Error, Result};
use crate::protocol::challenge::OAuthChallenge;
use crate::protocol::links;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(300);
/// The token server long-polls. This delay only prevents a busy loop if it does not.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenPollResponse {
    token: Option<String>,
    next_uri: Option<String>,
    error: Option<String>,
}

/// Returns the access token. `send_request` sends a request to a URL of the token server.
pub async fn log_in<F: Future<Output = Result<Response>>>(
    callbacks: &dyn Callbacks,
    request_url: &Url,
    challenge: OAuthChallenge,
    send_request: impl Fn(Method, String) -> F,
) -> Result<String> {
    let create_error = |reason: &str| Error::new(Code::OauthFailed, format!("the OAuth2 login failed: {reason}"));
    if let Some(redirect) = &challenge.redirect_url {
        // Applications pass this URL to a browser, so it must be HTTP or HTTPS.
        callbacks
            .invoke_callback(CallbackRequest::OpenLogin { url: links::resolve_url(request_url, redirect)?.into() })
            .await?;
    }
    let deadline = Instant::now() + LOGIN_TIMEOUT;
    let mut poll_url = challenge.token_server;
    while Instant::now() < deadline {
        let response = send_request(Method::GET, poll_url.clone()).await?;
        match serde_json::from_slice(&response.body)
            .map_err(|_| create_error("the token server's response is malformed"))?
        {
            TokenPollResponse { token: Some(token), .. } => {
                // Lets the server delete the token before it expires. A failure is harmless.
                let _ = send_request(Method::DELETE, poll_url).await;
                return Ok(token);
            }
            TokenPollResponse { next_uri: Some(next_uri), error: None, .. } => poll_url = next_uri,
            TokenPollResponse { error, .. } => {
                return Err(create_error(error.as_deref().unwrap_or("the token server returned no token")));
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Err(create_error(&format!("timed out after {} s", LOGIN_TIMEOUT.as_secs())))
}
