//! The one loop, and the one owner of mutable build state.
//!
//! If a survey finds work, [`session::build`] claims the files and hands the planner to the driver,
//! which runs jobs and has the rest judged as their deps end.

pub mod adopt;
mod attendant;
mod away;
mod batch;
pub mod beacon;
pub mod clean;
mod desk;
pub mod detached;
mod dispatch;
mod displace;
mod driver;
mod estimate;
mod failure;
pub mod hooks;
mod machine;
mod main_loop;
mod outcome;
mod own_files;
mod pull;
pub mod session;
mod side_files;
mod tell;
mod touched;
mod transfers;
pub mod turn;
mod waiting;
