//! The `WWW-Authenticate` challenge that starts the engines' OAuth2 flow.

use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};

#[derive(Debug, PartialEq)]
pub struct OAuthChallenge {
    /// The URL at which the user logs in. `None` if the server can refresh the token without a login.
    pub redirect_url: Option<String>,
    pub token_server: String,
}

impl OAuthChallenge {
    pub fn from_headers(headers: &HeaderMap) -> Option<Self> {
        headers.get_all(WWW_AUTHENTICATE).iter().find_map(|value| {
            let text = value.to_str().ok()?;
            let get_parameter = |name: &str| {
                let (_, rest) = text.split_once(&format!("{name}=\""))?;
                let (parameter, _) = rest.split_once('"')?;
                Some(parameter.to_owned())
            };
            Some(Self {
                redirect_url: get_parameter("x_redirect_server"),
                token_server: get_parameter("x_token_server")?,
            })
        })
    }
}
