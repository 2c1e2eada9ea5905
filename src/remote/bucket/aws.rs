//! Finds an S3 bucket's endpoint, region and credentials where the AWS command line does.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting, resolve_bucket_region};
use object_store::{Certificate, ClientOptions};

use super::profile::{Process, Profile};
use super::{problem, read_text, variable};
use crate::remote::net;
use crate::text::problem::{Context, Problem, Result};
use crate::text::units;

pub fn builder(bucket: &str, patience: Duration) -> Result<AmazonS3Builder> {
    let (mut builder, profile) = (AmazonS3Builder::new(), Profile::load()?);
    // CI systems set a secret that is withheld to empty text, which must count as unset.
    for (name, _) in std::env::vars_os() {
        let name = name.to_str().filter(|name| name.starts_with("AWS_")).unwrap_or_default();
        if let Some((setting, value)) = name.to_ascii_lowercase().parse().ok().zip(variable(name)) {
            builder = builder.with_config(setting, value);
        }
    }
    builder = with_credentials(builder.with_bucket_name(bucket), &profile)?;
    let endpoint = [Setting::S3Endpoint, Setting::Endpoint]
        .iter()
        .find_map(|setting| builder.get_config_value(setting));
    let endpoint = endpoint.or_else(|| profile.get("endpoint_url"));
    let mut options = ClientOptions::new().with_timeout_disabled();
    if let Some(endpoint) = &endpoint {
        if !reqwest::Url::parse(endpoint)
            .is_ok_and(|url| url.scheme().starts_with("http") && url.username().is_empty())
        {
            return Err(Problem::new("the S3 endpoint is not a plain http:// or https:// URL")
                .advise("check AWS_ENDPOINT_URL, or the profile's `endpoint_url`"));
        }
        // Loading the system's certificates takes longer than many a request.
        let needs_tls = endpoint.starts_with("https") || variable("AWS_ROLE_ARN").is_some();
        options = options.with_allow_http(true).with_no_system_certificates(!needs_tls);
        builder = builder.with_endpoint(endpoint);
    }
    if let Some(file) = variable("AWS_CA_BUNDLE").or_else(|| profile.get("ca_bundle")) {
        let bundle = Certificate::from_pem_bundle(read_text(&file)?.as_bytes())
            .context(|| format!("cannot use {file}"))?;
        options = bundle.into_iter().fold(options, ClientOptions::with_root_certificate);
    }
    let region = variable("AWS_REGION")
        .or_else(|| variable("AWS_DEFAULT_REGION"))
        .or_else(|| profile.get("region"));
    let region = if endpoint.is_some() {
        region
    } else {
        Some(region_of(bucket, region, &options, patience)?)
    };
    Ok(builder
        .with_region(region.unwrap_or_else(|| "us-east-1".into()))
        .with_client_options(options))
}

/// A bucket answers only in its own region, which need not be the configured one.
fn region_of(
    bucket: &str,
    configured: Option<String>,
    options: &ClientOptions,
    patience: Duration,
) -> Result<String> {
    let ask =
        async { tokio::time::timeout(patience / 2, resolve_bucket_region(bucket, options)).await };
    match (net::runtime()?.block_on(ask), configured) {
        (Ok(Ok(region)), _) | (_, Some(region)) => Ok(region),
        (Ok(Err(error)), None) => Err(problem(error)),
        (Err(_), None) => Err(Problem::new("no answer when asked for the bucket's region")),
    }
}

fn with_credentials(builder: AmazonS3Builder, profile: &Profile) -> Result<AmazonS3Builder> {
    let has = |setting| builder.get_config_value(&setting).is_some();
    let is_on = |name| variable(name).and_then(|value| units::boolean(&value)) == Some(true);
    if is_on("AWS_SKIP_SIGNATURE")
        || has(Setting::AccessKeyId)
        || has(Setting::SecretAccessKey)
        || has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn)
    {
        return Ok(builder);
    }
    let keys = profile.get("aws_access_key_id").zip(profile.get("aws_secret_access_key"));
    let needs_aws = ["role_arn", "sso_session", "sso_start_url", "login_session"]
        .iter()
        .any(|name| profile.get(name).is_some());
    let words = match (needs_aws, keys, profile.get("credential_process")) {
        (true, ..) => {
            let words = [
                "aws",
                "configure",
                "export-credentials",
                "--format",
                "process",
                "--profile",
                &profile.name,
            ];
            words.map(String::from).into()
        }
        (_, Some((id, secret)), _) => {
            let builder = builder.with_access_key_id(id).with_secret_access_key(secret);
            return Ok(profile
                .get("aws_session_token")
                .into_iter()
                .fold(builder, AmazonS3Builder::with_token));
        }
        (_, _, Some(command)) => shlex::split(&command).unwrap_or_default(),
        _ => {
            let in_container = has(Setting::ContainerCredentialsRelativeUri)
                || has(Setting::ContainerCredentialsFullUri)
                    && has(Setting::ContainerAuthorizationTokenFile);
            // Left to itself, the client would now ask the cloud's metadata service.
            return if in_container || !is_on("AWS_EC2_METADATA_DISABLED") {
                Ok(builder)
            } else {
                Err(Problem::new("there are no AWS credentials").advise(
                    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for a public bucket, AWS_SKIP_SIGNATURE=true",
                ))
            };
        }
    };
    Ok(builder.with_credentials(Arc::new(Process::start(words)?)))
}
