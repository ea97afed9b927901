//! Frames that tell what a thread is doing.
//!
//! Packages move between Gradle versions, so a class of Gradle, Groovy or the JDK is known by its
//! simple name alone. Methods match whole; none listed means any.

use crate::profile::naming::simple_name;
use foldhash::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Configuring,
    Settings,
    InTask,
    TaskAction,
    Model,
    CacheStore,
    CacheLoad,
    /// A plugin or script is applied: what follows is not the doing of the line that asked.
    Application,
    /// Gradle calls a plugin's `apply`.
    PluginEntry,
    Callback,
    /// Work that a JVM does once: loading and linking classes, and Gradle's generating them.
    WarmUp,
    /// Gradle waits for its own other threads, whose time is counted there.
    Handoff,
    /// A build operation begins.
    Operation,
    /// Any code waits for another thread.
    Join,
    Sleep,
    /// The innermost call blocks.
    Blocked,
    StartWorker,
    /// The daemon starts a worker process or talks to one.
    WorkerProcess,
    Process,
    /// A provider obtains its value, as that of `providers.exec` does.
    ValueSource,
    Resolve,
    ScriptClassPath,
    CreateTask,
    Register,
    Walk,
    Hash,
    /// Files are copied, packed or deleted.
    Copy,
    /// A class path is hashed.
    ClassPath,
    Compile,
    Read,
    /// A file is opened, examined or read, or bytes are digested.
    Inspect,
    Buffered,
    /// Gradle runs a JDK to learn its version, and remembers the answer.
    FindJdk,
    /// A call to another JVM of the build, as the Kotlin daemon.
    Rmi,
    /// Gradle's own downloading.
    Repository,
    RemoteCache,
    /// Gradle fetches a JDK.
    Toolchain,
    /// Gradle fetches a script or a text by its address.
    RemoteText,
    Publish,
    GradleCache,
    /// A thread asks the one that serves a cache of Gradle's.
    CacheWorker,
    /// Any frame of Gradle's.
    Gradle,
    Fingerprint,
    /// Gradle looks a property or method up by name. Cleared once it has found one of its own.
    Dispatch,
    /// The part of `Dispatch` that searches for a property. Cleared once it calls what it found.
    PropertyLookup,
    /// Groovy or Java calls a method that was found by name.
    ReflectiveCall,
    AllProperties,
    CompileScript,
    /// A script's classes are fetched from the cache, or else compiled and instrumented.
    PrepareScript,
    Network,
    HostName,
    DynamicVersion,
    FileLock,
    Lock,
    Plan,
    Finalizers,
    HasTask,
    /// The profiler may have lost frames here.
    Torn,
    /// gprof's own code.
    Profiler,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signs(u64);

impl Signs {
    pub fn has(self, sign: Sign) -> bool {
        self.0 & 1 << sign as u8 != 0
    }

    pub fn any(self, signs: &[Sign]) -> bool {
        signs.iter().any(|&sign| self.has(sign))
    }

    pub fn with(self, sign: Sign) -> Self {
        Self(self.0 | 1 << sign as u8)
    }

    pub fn without(self, sign: Sign) -> Self {
        Self(self.0 & !(1 << sign as u8))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// For a method of Gradle, Groovy, the JDK or a library of Gradle's.
    pub fn of(class: &str, method: &str) -> Self {
        let rules = RULES.get(simple_name(class)).into_iter().flatten();
        let fitting = rules.filter(|(methods, _)| {
            methods.is_empty() || methods.split(',').any(|name| name == method)
        });
        let signs = fitting.fold(Self::default(), |signs, (_, sign)| signs.with(*sign));
        let in_package = |package: &str| {
            ['/', '.']
                .iter()
                .any(|mark| class.contains(&format!("gradle{mark}internal{mark}{package}{mark}")))
        };
        let is_dynamic =
            class.starts_with("org") && (in_package("metaobject") || in_package("extensibility"));
        if !is_dynamic && !signs.has(Sign::Dispatch) {
            return signs;
        }
        let is_gradles = class.get(4..10) == Some("gradle");
        match is_gradles && (method == "property" || method.ends_with("Property")) {
            true => signs.with(Sign::Dispatch).with(Sign::PropertyLookup),
            false => signs.with(Sign::Dispatch),
        }
    }
}

static RULES: LazyLock<HashMap<&str, Vec<(&str, Sign)>>> = LazyLock::new(|| {
    let mut rules: HashMap<_, Vec<_>> = HashMap::default();
    for (sign, frames) in FRAMES {
        for frame in frames.split_whitespace() {
            let (class, methods) = frame.split_once('.').unwrap_or((frame, ""));
            rules.entry(class).or_default().push((methods, *sign));
        }
    }
    rules
});

const FRAMES: &[(Sign, &str)] = &[
    (Sign::Configuring, "LifecycleProjectEvaluator.evaluate LifecycleProjectEvaluator$EvaluateProject.run
        LifecycleProjectEvaluator$NotifyAfterEvaluate.run DefaultScriptPluginFactory$ScriptPluginImpl.apply
        BuildOperationScriptPlugin.apply DefaultPluginManager.addPlugin DefaultProjectsPreparer.prepareProjects
        DefaultGradleLauncher$ConfigureBuild.run"),
    (Sign::Settings, "DefaultSettingsPreparer.prepareSettings DefaultSettingsLoader.findAndLoadSettings"),
    (Sign::InTask, "EventFiringTaskExecuter.execute AbstractWorker.executeWrappedInBuildOperation
        DefaultWorkerServer.execute TransformStep.createInvocation DefaultTransform.transform DefaultTransformer.transform"),
    (Sign::TaskAction, "TaskExecution.executeAction ExecuteActionsTaskExecuter.executeAction DefaultWorkerServer.execute"),
    (Sign::Model, "DefaultToolingModelBuilderRegistry$BuildOperationWrappingBuilder.build
        DefaultToolingModelBuilderRegistry$BuildOperationWrappingToolingModelBuilder.buildAll"),
    (Sign::CacheStore, "DefaultConfigurationCache.saveWorkGraph,saveModel"),
    (Sign::CacheLoad, "DefaultConfigurationCache.loadWorkGraph,checkFingerprint"),
    (Sign::Application, "DefaultPluginManager.addPlugin,doApply BuildOperationScriptPlugin.apply
        DefaultScriptPluginFactory$ScriptPluginImpl.apply LifecycleProjectEvaluator.evaluate"),
    (Sign::PluginEntry, "ImperativeOnlyPluginTarget.applyImperative"),
    (Sign::Callback, "DefaultCollectionCallbackActionDecorator$BuildOperationEmittingAction.execute
        DefaultListenerBuildOperationDecorator$BuildOperationEmittingAction.execute
        DefaultListenerBuildOperationDecorator$BuildOperationEmittingClosure.doCall"),
    (Sign::WarmUp, "ClassLoader.loadClass,defineClass,loadLibrary Class.forName,getDeclaredMethods0,getDeclaredConstructors0,getDeclaredFields0
        MethodHandleNatives.linkCallSite,linkMethod,linkMethodHandleConstant InvokerBytecodeGenerator
        MetaClassImpl.initialize,reinitialize ClassInfo.getMetaClassUnderLock MetaClassRegistryImpl.<init> Introspector.getBeanInfo
        CallSiteGenerator AbstractClassGenerator.generateUnderLock MethodAccessorGenerator ProxyGenerator
        DefaultServiceRegistry$SingletonService.getInstance DefaultServiceRegistry$FactoryService.createServiceInstance,create
        RuntimeShadedJarCreator.create DefaultCachedClasspathTransformer.transform DefaultTypeMetadataStore.createTypeMetadata
        DefaultModelSchemaStore.getSchema ModelRuleExtractor.extract"),
    (Sign::Handoff, "DefaultBuildControllers.awaitCompletion DefaultPlanExecutor.awaitCompletion
        DefaultPlanExecutor$ExecutorWorker.getNextItem,executeNextNode DefaultAsyncWorkTracker.waitForCompletion
        DefaultBuildOperationQueue.waitForCompletion DefaultIncludedBuildController.awaitTaskCompletion,awaitCompletion
        DefaultIncludedBuildControllers.awaitTaskCompletion DefaultConditionalExecutionQueue$ExecutionRunner.waitForNextOperation"),
    (Sign::Operation, "DefaultBuildOperationRunner.execute DefaultBuildOperationExecutor.execute"),
    (Sign::Join, "Thread.join FutureTask.get,awaitDone CompletableFuture.get,join CountDownLatch.await
        ThreadPoolExecutor.awaitTermination ForkJoinTask.join,get,invoke AbstractExecutorService.invokeAll"),
    (Sign::Sleep, "Thread.sleep,sleep0,sleepNanos0"),
    (Sign::Blocked, "Unsafe.park Object.wait,wait0 Thread.sleep,sleep0,sleepNanos0 Net.poll,connect0,accept
        SocketInputStream.socketRead0 PlainSocketImpl.socketConnect,socketAccept EPoll.wait EPollArrayWrapper.epollWait
        ProcessHandleImpl.waitForProcessExit0 UNIXProcess.waitForProcessExit"),
    (Sign::StartWorker, "WorkerDaemonStarter.startDaemon DefaultWorkerProcess.start"),
    (Sign::WorkerProcess, "WorkerDaemonClient.execute WorkerDaemonStarter.startDaemon"),
    (Sign::Process, "DefaultExecAction.execute DefaultJavaExecAction.execute DefaultExecHandle.waitForFinish,start
        ProcessOutputValueSource.obtain ProcessGroovyMethods ProcessBuilder.start Runtime.exec Process.waitFor
        ProcessImpl.waitFor,start UNIXProcess.waitFor ProcessImpl$ProcessPipeInputStream UNIXProcess$ProcessPipeInputStream
        Process$PipeInputStream"),
    (Sign::ValueSource, "ProcessOutputValueSource.obtain DefaultValueSourceProviderFactory$LazilyObtainedValue
        DefaultValueSourceProviderFactory$ValueSourceProvider"),
    (Sign::Resolve, "DefaultConfiguration.resolveGraphIfRequired,resolveToStateOrLater,resolveExclusively
        DefaultConfigurationResolver.resolveGraph DependencyGraphBuilder.resolve
        DefaultConfiguration.getFiles,iterator,getResolvedConfiguration,resolve
        ResolutionBackedFileCollection.visitContents DefaultConfiguration$ConfigurationFileCollection.visitContents,getFiles
        DefaultLenientConfiguration.visitArtifacts,getFiles,getArtifacts ParallelResolveArtifactSet$VisitingSet.visit
        ParallelResolveArtifactSet.visitInParallel"),
    (Sign::ScriptClassPath, "DefaultScriptClassPathResolver.resolveClassPath DefaultScriptHandler.getScriptClassPath,getInstrumentedScriptClassPath
        DefaultPluginRequestApplicator.resolveToFoundResult,resolvePluginRequest"),
    (Sign::CreateTask, "DefaultTaskContainer.doCreate,create,createTask DefaultTaskContainer$TaskCreatingProvider.tryCreate"),
    (Sign::PrepareScript, "FileCacheBackedScriptClassCompiler.compile GroovyScriptClassCompiler.compile
        StandardKotlinScriptEvaluator$InterpreterHost.cachedDirFor"),
    (Sign::Register, "DefaultTaskContainer.register,registerTask"),
    (Sign::Hash, "DefaultFileHasher.hash"),
    (Sign::Copy, "CopyActionExecuter.execute DefaultDeleter Deleter"),
    (Sign::ClassPath, "ZipHasher ClasspathFingerprintingStrategy AbiExtractingClasspathResourceHasher"),
    (Sign::Compile, "JavaCompile.compile GroovyCompile.compile AbstractScalaCompile.compile JdkJavaCompiler.execute"),
    (Sign::Read, "FileInputStream.readBytes,read0"),
    (Sign::Inspect, "FileInputStream RandomAccessFile MessageDigest DigestInputStream UnixFileSystem UnixNativeDispatcher
        Files.readAllBytes,readString,readAllLines ResourceGroovyMethods.getBytes,getText,readBytes,readLines,eachLine,eachByte
        FilesKt__FileReadWriteKt EncodingGroovyMethods.md5,sha256,digest"),
    (Sign::Buffered, "BufferedInputStream.read,read1,fill"),
    (Sign::FindJdk, "DefaultJvmMetadataDetector JavaInstallationRegistry DefaultJavaInstallationRegistry"),
    (Sign::Rmi, "UnicastRef.invoke,newCall StreamRemoteCall.executeCall"),
    (Sign::Repository, "HttpClientHelper AccessorBackedExternalResource BuildOperationFiringExternalResourceDecorator
        ProgressLoggingExternalResourceAccessor"),
    (Sign::RemoteCache, "BaseRemoteBuildCacheServiceHandle BaseBuildCacheServiceHandle HttpBuildCacheService"),
    (Sign::Toolchain, "DefaultJavaToolchainProvisioningService SecureFileDownloader AdoptOpenJdkDownloader"),
    (Sign::RemoteText, "DefaultExternalResourceAccessor.resolveUri"),
    (Sign::Publish, "PublishToMavenRepository PublishToIvyRepository"),
    (Sign::GradleCache, "DefaultFileLockManager$DefaultFileLock ExclusiveCacheAccessingWorker CacheAccessWorker"),
    (Sign::CacheWorker, "ExclusiveCacheAccessingWorker.read CacheAccessWorker.read"),
    (Sign::Walk, "DirectoryFileTree.walkDir,visitFrom,visit DirectorySnapshotter.snapshot
        Files.walkFileTree FileTreeWalker FileTreeIterator FileTreeWalk$FileTreeWalkIterator File.listFiles,list
        ResourceGroovyMethods.eachFileRecurse,eachDirRecurse,traverse,directorySize DirectoryScanner.scan"),
    (Sign::Fingerprint, "DefaultFileCollectionSnapshotter.snapshot DefaultInputFingerprinter.fingerprintInputProperties
        DefaultTaskFingerprinter.fingerprintTaskFiles AbstractFileCollectionFingerprinter.fingerprint"),
    (Sign::Dispatch, "BasicScript.getProperty,setProperty,hasProperty,invokeMethod BasicScript$ScriptDynamicObject
        DefaultProject.property,findProperty,hasProperty,getProperty DefaultDynamicLookupRoutine
        DefaultProject_Decorated.getProperty,hasProperty,invokeMethod ScriptBytecodeAdapter.getProperty,invokeMethodN
        MetaClassImpl.invokeMissingMethod,invokeMissingProperty"),
    (Sign::ReflectiveCall, "Method.invoke CachedMethod.invoke MetaMethod.doMethodInvoke GeneratedMetaMethod$Proxy.doMethodInvoke,invoke"),
    (Sign::AllProperties, "DefaultProject.getProperties ExtensibleDynamicObject.getProperties CompositeDynamicObject.getProperties"),
    (Sign::CompileScript, "DefaultScriptCompilationHandler.compileToDir ResidualProgramCompiler.compile
        KotlinCompilerKt.compileKotlinScriptToDirectory GenerateProjectAccessors.execute"),
    (Sign::Network, "HttpClientHelper.performHttpRequest,performRequest SocketInputStream Socket$SocketInputStream Socket.connect
        NioSocketImpl.read,connect SSLSocketImpl.startHandshake HttpURLConnection.getInputStream,connect
        HttpClientImpl.send SessionInputBufferImpl.fillBuffer,streamRead"),
    (Sign::HostName, "InetAddress.getLocalHost,getAllByName,getByName,getCanonicalHostName,getHostFromNameService"),
    (Sign::DynamicVersion, "DynamicVersionResolver.resolve"),
    (Sign::FileLock, "DefaultFileLockManager$DefaultFileLock.lockStateRegion,lock FileChannelImpl.lock FileChannel.lock
        ExclusiveFileAccessManager.access"),
    (Sign::Lock, "DefaultWorkerLeaseService.acquireLocks ReentrantLock.lock,lockInterruptibly,tryLock Semaphore.acquire,acquireUninterruptibly
        ReentrantReadWriteLock$WriteLock.lock ReentrantReadWriteLock$ReadLock.lock"),
    (Sign::Plan, "DefaultExecutionPlan.determineExecutionPlan,finalizePlan,addEntryTasks,addEntryNodes,doAddEntryNodes,discoverNodeRelationships
        CachingTaskDependencyResolveContext.getDependencies DetermineExecutionPlanAction.run DefaultTaskExecutionGraph.hasTask,getAllTasks"),
    (Sign::Finalizers, "DefaultExecutionPlan.finalizerTaskPosition,getAllPrecedingTasks FinalizerGroup CompositeNodeGroup HasFinalizers
        DetermineExecutionPlanAction.updateFinalizerGroups,finalizerTaskPosition"),
    (Sign::HasTask, "DefaultTaskExecutionGraph.hasTask,getAllTasks,findTask"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_names_match_in_either_spelling() {
        assert!(Signs::of("java/lang/ProcessBuilder", "start").has(Sign::Process));
        assert!(Signs::of("java.lang.ProcessBuilder", "start").has(Sign::Process));
        assert_eq!(
            Signs::of("java/lang/ProcessBuilder", "startsWith"),
            Signs::default()
        );
        assert!(
            Signs::of(
                "org/gradle/internal/metaobject/BeanDynamicObject",
                "tryGetProperty"
            )
            .has(Sign::Dispatch)
        );
    }
}
