//! What every HTTP client starts from.

/// Building it loads the system's certificates, unless `url` is plain http, and so may block for a moment.
pub fn client_for(url: &url::Url) -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "the other provider adds post-quantum key exchange, and minutes of C to every build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().user_agent(concat!("jverify/", env!("CARGO_PKG_VERSION")));
    if url.scheme() == "http" { client.tls_certs_only([]) } else { client }
}

/// The innermost cause, which is the one that a person can act on.
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().map(ToString::to_string).unwrap_or_default()
}
