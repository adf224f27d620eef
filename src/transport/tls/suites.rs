//! Applies `ssl.ciphers` and `ssl.ecdhCurve`, which restrict what the handshake offers.

use std::ffi::{CStr, c_char, c_int, c_void};

use foreign_types::ForeignType;
use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslContext, SslMethod, cipher_name};
use rustls::crypto::CryptoProvider;

use super::options::{TlsOptions, create_option_error};
use crate::error::Result;

unsafe extern "C" {
    // The openssl crate can set a cipher list, but cannot return the expanded list.
    fn SSL_get_cipher_list(ssl: *const c_void, priority: c_int) -> *const c_char;
}

pub fn create_provider(options: &TlsOptions) -> Result<CryptoProvider> {
    let mut provider = rustls_openssl::default_provider();
    if let Some(ciphers) = &options.ciphers {
        let allowed_names = expand_cipher_list(ciphers)
            .map_err(|_| create_option_error("ciphers", format!("no cipher matches {ciphers:?}")))?;
        provider.cipher_suites.retain(|suite| {
            let standard_name = suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_");
            allowed_names.iter().any(|name| name == cipher_name(&standard_name))
        });
    }
    if let Some(requested_curves) = &options.curves {
        let curves = requested_curves.to_lowercase().replace("prime256v1", "secp256r1").replace("p-256", "secp256r1");
        let curves = curves.replace("p-384", "secp384r1").replace("p-521", "secp521r1");
        provider.kx_groups = rustls_openssl::kx_group::available_groups();
        provider.kx_groups.retain(|group| {
            curves.split(':').any(|curve| group.name().as_str().is_some_and(|name| name.eq_ignore_ascii_case(curve)))
        });
        if provider.kx_groups.is_empty() {
            return Err(create_option_error("ecdhCurve", format!("no supported curve matches {requested_curves:?}")));
        }
    }
    Ok(provider)
}

/// Returns the names of the suites in a cipher list. As in Node, names that start with `TLS_` are TLS 1.3 suites.
fn expand_cipher_list(ciphers: &str) -> Result<Vec<String>, ErrorStack> {
    let (tls13_names, tls12_names): (Vec<&str>, Vec<&str>) =
        ciphers.split(':').partition(|name| name.starts_with("TLS_"));
    let mut context = SslContext::builder(SslMethod::tls_client())?;
    if !tls13_names.is_empty() {
        context.set_ciphersuites(&tls13_names.join(":"))?;
    }
    if !tls12_names.is_empty() {
        context.set_cipher_list(&tls12_names.join(":"))?;
    }
    let ssl = Ssl::new(&context.build())?;
    let get_cipher_name = |priority| {
        // SAFETY: `ssl` is alive, and OpenSSL returns either null or a static, NUL-terminated name.
        unsafe { SSL_get_cipher_list(ssl.as_ptr().cast(), priority).as_ref().map(|name| CStr::from_ptr(name)) }
    };
    let names = (0..).map_while(get_cipher_name).map(|name| name.to_string_lossy().into_owned());
    Ok(names.filter(|name| !tls12_names.is_empty() || name.starts_with("TLS_")).collect())
}
