//! `datamake serve`

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::Exit;
use super::options::Planning;
use crate::run::signals;
use crate::schedule;
use crate::survey::share;
use crate::text::problem::{Problem, Result};

#[derive(clap::Args)]
#[cfg_attr(not(feature = "web"), allow(dead_code, reason = "there is no page to listen for"))]
pub struct Args {
    /// Where to listen; any address but a loopback one needs a token
    #[arg(long, value_name = "ADDR:PORT", default_value = "127.0.0.1:7700", value_parser = address)]
    listen: SocketAddr,
    /// Answer to this host name too, as behind a proxy; needs a token
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
    #[command(flatten)]
    planning: Planning,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("write it as ADDR:PORT, such as 127.0.0.1:7700")
}

pub fn run(args: &Args) -> Result<Exit> {
    if args.planning.session.is_some() {
        return Err(Problem::new("`serve` has no session time of its own")
            .advise("leave `--session` out; schedules and the form for a build set it"));
    }
    let request = args.planning.request(&[])?;
    if let Some(cache) = &request.cache {
        // SAFETY: no other thread has been started yet. Every build inherits it from here.
        unsafe { std::env::set_var(share::VARIABLE, cache) };
    }
    #[cfg(not(feature = "web"))]
    super::output::say(
        "This datamake was built without the status page, so it only runs the schedules.",
    );
    #[cfg(feature = "web")]
    let server = page::start(args, &request)?;
    schedule::serve(request, &stop_on_signal());
    #[cfg(feature = "web")]
    server.stop();
    Ok(signals::received().map_or(Exit::Success, Exit::Signal))
}

/// The first signal sets the flag. A second one does not wait.
fn stop_on_signal() -> Arc<AtomicBool> {
    let stop = Arc::new(AtomicBool::new(false));
    let flag = stop.clone();
    signals::defer_to(Some(Box::new(move || {
        if flag.swap(true, SeqCst) {
            signal_hook::low_level::exit(128 + signals::received().unwrap_or(libc::SIGTERM));
        }
    })));
    signals::listen();
    stop
}

#[cfg(feature = "web")]
mod page {
    use std::env;
    use std::net::TcpListener;

    use super::Args;
    use crate::cli::{output, project};
    use crate::survey::request::Request;
    use crate::text::problem::{Context, Result};
    use crate::web::Server;
    use crate::web::access::{Access, OPERATOR_TOKEN, VIEWER_TOKEN};

    /// A shorter one could be guessed over a network.
    const SHORTEST_TOKEN: usize = 16;

    pub fn start(args: &Args, request: &Request) -> Result<Server> {
        let tokens = [VIEWER_TOKEN, OPERATOR_TOKEN].map(|name| {
            let token = env::var_os(name).map(|token| token.to_string_lossy().into_owned());
            if token.as_ref().is_some_and(|token| (1..SHORTEST_TOKEN).contains(&token.len())) {
                output::say(&format!(
                    "warning: {name} is short; `openssl rand -hex 20` makes a good one"
                ));
            }
            // SAFETY: no other thread has been started yet. No recipe, probe or hook inherits it now.
            unsafe { env::remove_var(name) };
            token
        });
        let mut access = Access::new(args.listen, tokens, &args.host)?;
        let listening = || format!("cannot listen on {}", args.listen);
        let listener = TcpListener::bind(args.listen)
            .context(listening)
            .map_err(|problem| problem.advise("choose another port with `--listen ADDR:PORT`"))?;
        let address = listener.local_addr().context(listening)?;
        access.bound_to(address);
        let link = access.new_link()?;
        let server = Server::start(listener, request.clone(), project::edges(), access)?;
        output::say(&format!("The status page is at http://{address}/"));
        link.inspect(|link| {
            output::say(&format!("To operate it, open this link. It works once: {link}"));
        });
        Ok(server)
    }
}
