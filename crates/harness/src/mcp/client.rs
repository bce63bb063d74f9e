//! Connects a tool, which blocks a thread of its own, to the MCP client.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rmcp::RoleServer;
use rmcp::model::{ClientResult, ProgressNotificationParam, ProtocolVersion, ServerRequest};
use rmcp::service::RequestContext;
use tokio::sync::{OwnedMutexGuard, mpsc, oneshot};

use crate::call::{Answer, Caller};
use crate::consent;
use crate::server::{Server, Session};

const MIN_PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// Unchanged progress is repeated this often, since some clients give up on a silent call.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The protocol requires progress to rise, so a repeat rises by this many percent.
const SMALLEST_RISE: f64 = 1e-4;

/// The MCP client as a tool sees it. It lives on the tool's thread.
pub(super) struct Client {
    context: RequestContext<RoleServer>,
    received: Instant,
    turn: Cell<Option<OwnedMutexGuard<()>>>,
    input_closed: Arc<AtomicBool>,
    events: mpsc::UnboundedSender<Event>,
    last_progress: RefCell<Option<SentProgress>>,
    /// The question and the answer that a stateless client sent with its repeated call.
    answer: Cell<Option<(String, Answer)>>,
    open_question: Cell<Option<String>>,
}

struct SentProgress {
    time: Instant,
    fraction: f64,
    message: String,
}

/// Sends the tool's progress and questions to the client. It runs in the request's task, the only
/// place from which rmcp lets a server ask the client.
pub(super) struct Relay(mpsc::UnboundedReceiver<Event>);

enum Event {
    Progress(f64, String),
    Question(String, oneshot::Sender<Answer>),
}

impl Client {
    pub(super) fn new(
        context: &RequestContext<RoleServer>,
        (received, turn): (Instant, OwnedMutexGuard<()>),
        answer: Option<(String, Answer)>,
        input_closed: Arc<AtomicBool>,
    ) -> (Self, Relay) {
        let (events, relayed) = mpsc::unbounded_channel();
        let client = Self {
            context: context.clone(),
            received,
            turn: Cell::new(Some(turn)),
            input_closed,
            events,
            last_progress: RefCell::default(),
            answer: Cell::new(answer),
            open_question: Cell::default(),
        };
        (client, Relay(relayed))
    }

    /// The question that a stateless client must ask the user before it calls again.
    pub(super) fn into_open_question(self) -> Option<String> {
        self.open_question.into_inner()
    }

    fn is_stateless(&self) -> bool {
        // Protocol versions are ISO dates, so they compare as text.
        let first_stateless = ProtocolVersion::V_2026_07_28;
        let version = self.context.protocol_version();
        version.is_some_and(|version| version.as_str() >= first_stateless.as_str())
    }
}

impl Caller for Client {
    fn progress(&self, fraction: f64, message: &str) {
        let mut last = self.last_progress.borrow_mut();
        let is_due = match &*last {
            None => true,
            Some(last) if last.fraction == fraction && last.message == message => {
                last.time.elapsed() >= HEARTBEAT
            }
            Some(last) => last.time.elapsed() >= MIN_PROGRESS_INTERVAL,
        };
        if is_due {
            *last = Some(SentProgress {
                time: Instant::now(),
                fraction,
                message: message.to_owned(),
            });
            let _ = self
                .events
                .send(Event::Progress(fraction, message.to_owned()));
        }
    }

    fn has_cancelled(&self) -> bool {
        self.context.ct.is_cancelled() || self.input_closed.load(Ordering::Relaxed)
    }

    fn waiting_since(&self) -> Option<Instant> {
        Some(self.received)
    }

    fn end_turn(&self) {
        self.turn.take();
    }

    fn can_ask(&self) -> bool {
        let capabilities = self.context.client_capabilities();
        let elicitation = capabilities.and_then(|capabilities| capabilities.elicitation);
        // An elicitation capability that names no mode means forms.
        elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
    }

    fn ask(&self, question: &str) -> Answer {
        if !self.can_ask() {
            return Answer::CannotAsk;
        }
        if !self.is_stateless() {
            self.end_turn();
            let (reply, answer) = oneshot::channel();
            let _ = self
                .events
                .send(Event::Question(question.to_owned(), reply));
            return answer.blocking_recv().unwrap_or(Answer::No);
        }
        match self.answer.take() {
            Some((asked, answer)) if asked == question => answer,
            _ => {
                self.open_question.set(Some(question.to_owned()));
                Answer::Later
            }
        }
    }
}

impl Relay {
    /// Forwards the tool's events until its [`Client`] is dropped.
    pub(super) async fn run<S: Server>(
        mut self,
        context: &RequestContext<RoleServer>,
        session: &Session<S>,
    ) {
        let mut percent = -SMALLEST_RISE;
        while let Some(event) = self.0.recv().await {
            match event {
                _ if context.ct.is_cancelled() => {}
                Event::Progress(fraction, message) => {
                    let Some(token) = context.meta.get_progress_token() else {
                        continue;
                    };
                    percent = (percent + SMALLEST_RISE).max(100.0 * fraction);
                    let progress = ProgressNotificationParam::new(token, percent)
                        .with_total(percent.max(100.0))
                        .with_message(session.secrets().remove_from_text(&message));
                    let _ = context.peer.notify_progress(progress).await;
                }
                Event::Question(question, reply) => {
                    let answer = context
                        .ct
                        .run_until_cancelled(elicit(context, &question))
                        .await;
                    let _ = reply.send(answer.flatten().unwrap_or(Answer::No));
                }
            }
        }
    }
}

async fn elicit(context: &RequestContext<RoleServer>, question: &str) -> Option<Answer> {
    let request = ServerRequest::ElicitRequest(consent::form(question).ok()?);
    let ClientResult::ElicitResult(response) = context.peer.send_request(request).await.ok()?
    else {
        return None;
    };
    Some(consent::read_answer(&serde_json::to_value(response).ok()?))
}
