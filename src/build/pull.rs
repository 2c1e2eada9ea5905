//! Pulls the image of a job that is about to start, while other jobs go on.

use super::driver::{Driver, Post, Stop};
use crate::graph::node::NodeId;
use crate::run::container::image::{self, Image};
use crate::survey::board::Phase;
use crate::survey::contain::image_name;
use crate::survey::event::Event;
use crate::text::problem::Result;

impl Driver<'_, '_> {
    /// Sees that a job's image is here. False if the job has failed, or waits for the pull.
    pub(super) fn provide_image(&mut self, job: NodeId) -> Result<bool> {
        let Some(name) = image_name(self.planner.graph.scope(job))? else { return Ok(true) };
        let (images, disk) = (&self.planner.project.images, &self.planner.project.rules.disk);
        match self.planner.image(&name) {
            Ok(Some(image)) => return images.remember(&name, &image.digest, disk).map(|()| true),
            Ok(None) => {
                self.planner.board.set(job, Phase::Busy);
                let waiting = self.pulling.entry(name.clone()).or_default();
                waiting.push(job);
                if waiting.len() == 1 {
                    self.emit(Event::Notice { text: format!("pulling the image {name}") })?;
                    let (disk, post) = (disk.clone(), self.post.clone());
                    std::thread::spawn(move || {
                        let pulled = Box::new(image::fetch(&name, &disk));
                        let _ = post.send(Post::Pulled(name, pulled));
                    });
                }
            }
            Err(problem) => {
                let advice = problem.advice().map(String::from).into_iter().collect();
                self.fail_early(job, "", problem.message(), advice)?;
            }
        }
        Ok(false)
    }

    /// Has the jobs that waited for an image judged again, by its digest.
    pub(super) fn pulled(&mut self, name: &str, pulled: Result<Image>) -> Result<()> {
        let (images, disk) = (&self.planner.project.images, &self.planner.project.rules.disk);
        let assumed = images.digest(name, disk)?;
        images.receive(name, pulled, disk);
        if assumed != image::UNKNOWN && images.digest(name, disk)? != assumed {
            // Other jobs were found fresh by the digest that the tag used to have.
            self.stop.get_or_insert(Stop::Replan(None));
        }
        for job in self.pulling.remove(name).unwrap_or_default() {
            self.planner.board.set(job, Phase::Pending);
        }
        Ok(())
    }
}
