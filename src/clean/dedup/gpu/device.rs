//! Opens a GPU, and runs the kernel on it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, bounded};
use futures_util::FutureExt;
use itertools::Itertools;
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

/// One workgroup takes this many shingles, and this many of the hash functions.
pub const TILE_SHINGLES: usize = 256;
const HASHES_PER_GROUP: u32 = 512;

pub struct Gpu {
    pub(super) device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    /// Once it is set, the device gets no more work, and none of its results is trusted.
    failure: Arc<OnceLock<String>>,
}

/// The kernel's bindings, in their order.
pub struct Input<'a> {
    pub shape: [u32; 3],
    pub multipliers: &'a [u32],
    pub tiles: &'a [[u32; 3]],
    pub values: &'a [u32],
    pub documents: usize,
}

/// Work that the GPU has been given.
pub struct Submission {
    index: wgpu::SubmissionIndex,
    results: wgpu::Buffer,
    mapped: Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        // Outside a browser, these futures are ready at once.
        let adapter = instance.request_adapter(&options).now_or_never().and_then(Result::ok);
        let adapter = adapter.context("Vulkan finds no device")?;
        let required_features = wgpu::Features::SHADER_INT64;
        let request = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let opened =
            adapter.request_device(&request).now_or_never().context("it did not answer")?;
        let (device, queue) =
            opened.with_context(|| format!("{} cannot be used", adapter.get_info().name))?;

        let failure = Arc::<OnceLock<String>>::default();
        let [on_error, on_loss] = [failure.clone(), failure.clone()];
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |_, why| drop(on_loss.set(format!("lost: {why}"))));
        let source = format!(
            "const TILE_SHINGLES = {TILE_SHINGLES}u; \
             const HASHES_PER_GROUP = {HASHES_PER_GROUP}u;\n{}",
            include_str!("signatures.wgsl")
        );
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module =
            device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        match failure.get() {
            Some(why) => Err(anyhow!("{why}")),
            None => Ok(Self { device, queue, pipeline, failure }),
        }
    }

    pub fn name(&self) -> String {
        self.device.adapter_info().name
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    /// Returns `None` if the device fails before, during or after the work. wgpu reports some uses
    /// of a lost device by panicking.
    fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        if self.failure().is_some() {
            return None;
        }
        let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("lost")));
        let value = outcome.map_err(|error| self.failure.set(error.to_string())).ok();
        value.filter(|_| self.failure().is_none())
    }

    /// Queues the copies and the kernel, and does not wait for them.
    pub(super) fn submit(&self, input: Input) -> Option<Submission> {
        self.attempt(|| {
            let Self { device, queue, pipeline, .. } = self;
            let upload = |values: &[u32]| {
                let contents = bytemuck::cast_slice(values);
                let usage = BufferUsages::STORAGE;
                device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
            };
            let size = (input.documents * size_of_val(input.multipliers)) as u64;
            let zeros = |usage| {
                let shape =
                    wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
                device.create_buffer(&shape)
            };
            let inputs =
                [&input.shape, input.multipliers, input.tiles.as_flattened(), input.values];
            let inputs = inputs.map(upload);
            let output = zeros(BufferUsages::STORAGE | BufferUsages::COPY_SRC);
            let results = zeros(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
            let entries = (0..).zip(inputs.iter().chain([&output])).map(|(binding, buffer)| {
                wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }
            });
            let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &entries.collect_vec(),
            });

            let mut commands = device.create_command_encoder(&Default::default());
            let mut pass = commands.begin_compute_pass(&Default::default());
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            let groups = (input.multipliers.len() as u32).div_ceil(HASHES_PER_GROUP);
            pass.dispatch_workgroups(input.tiles.len() as u32, groups, 1);
            drop(pass);
            commands.copy_buffer_to_buffer(&output, 0, &results, 0, size);
            let (send, mapped) = bounded(1);
            let on_mapped = move |outcome| drop(send.send(outcome));
            commands.map_buffer_on_submit(&results, wgpu::MapMode::Read, .., on_mapped);
            Ok(Submission {
                index: queue.submit([commands.finish()]).context("lost")?,
                results,
                mapped,
            })
        })
    }

    /// Waits for the minima, one document's after another's.
    pub(super) fn minima(
        &self,
        Submission { index, results, mapped }: Submission,
    ) -> Option<Vec<u32>> {
        self.attempt(|| {
            let timeout = std::time::Duration::from_secs(60);
            self.device.poll(wgpu::PollType::Wait {
                submission_index: Some(index),
                timeout: Some(timeout),
            })?;
            mapped.recv_timeout(timeout)??;
            let bytes = results.get_mapped_range(..)?;
            Ok(bytes.as_chunks().0.iter().map(|bytes| !u32::from_le_bytes(*bytes)).collect())
        })
    }
}
