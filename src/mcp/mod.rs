//! The model's tools, offered to a coding agent over the Model Context Protocol on stdio.

mod desk;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use self::desk::Desk;
use crate::base::{Error, Result};
use crate::verify::{Context, Session};

const INSTRUCTIONS: &str = "Verify and read pull requests in disposable sandboxes. Start with `verify`. A review is \
    only ever a comment: nothing here can approve, request changes, merge or push.";

/// One call, on its way to the [`Desk`], which takes them one at a time.
struct Order {
    tool: String,
    arguments: Map<String, Value>,
    agent: String,
    cancel: CancellationToken,
    answer: oneshot::Sender<Result<String>>,
}

struct Server {
    orders: mpsc::UnboundedSender<Order>,
    may_post: bool,
}

/// Serves until the client leaves, or `stop`. `repository` is the one that a bare number means.
pub async fn serve(context: &Context, repository: Option<&str>, may_post: bool, stop: CancellationToken) -> Result<()> {
    let (context, (orders, mut waiting)) = (context.confining(), mpsc::unbounded_channel());
    let Some(server) = stop.run_until_cancelled(Server { orders, may_post }.serve(rmcp::transport::stdio())).await
    else {
        return Ok(());
    };
    let server = server.map_err(|error| {
        Error::usage(format!("no MCP client spoke on stdin: {error}")).hint("have your agent start `jverify mcp`")
    })?;
    let mut desk = Desk::new(repository, may_post);
    let listening = async {
        stop.run_until_cancelled(server.waiting()).await;
        stop.cancel();
    };
    let working = async {
        while let Some(Some(Order { tool, arguments, agent, cancel, answer })) =
            stop.run_until_cancelled(waiting.recv()).await
        {
            let mut session = Session::unattended(&context, drop);
            session.cancel = stop.child_token();
            let work = Box::pin(desk.call(&session, &agent, &tool, arguments));
            let _ = answer.send(session.cancelled_by(cancel.cancelled(), work).await);
        }
    };
    tokio::join!(listening, working);
    Ok(())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("jverify", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools =
            desk::tools(self.may_post).into_iter().map(|tool| Tool::new(tool.name, tool.description, tool.schema));
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (answer, answered) = oneshot::channel();
        let agent = context.client_info().map_or("an agent".into(), |client| client.name);
        let (tool, arguments) = (request.name.into(), request.arguments.unwrap_or_default());
        let _ = self.orders.send(Order { tool, arguments, agent, cancel: context.ct, answer });
        Ok(match answered.await.unwrap_or_else(|_| Err(Error::interrupted())) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        }
        .into())
    }
}
