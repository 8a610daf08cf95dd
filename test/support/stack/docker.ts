import { GenericContainer, getContainerRuntimeClient, TestContainers, Wait } from 'testcontainers';
import { services } from './compose.ts';
import type { Files, Runtime } from './runtime.ts';

const PROMETHEUS = services.prometheus.image;
const ALERTMANAGER = services.alertmanager.image;
const IMAGES = {
  prometheus: PROMETHEUS,
  promtool: PROMETHEUS,
  alertmanager: ALERTMANAGER,
  amtool: ALERTMANAGER,
  'victoria-metrics': 'victoriametrics/victoria-metrics:v1.145.0',
};
const PORTS = { prometheus: 9090, alertmanager: 9093, 'victoria-metrics': 8428 };

// The images' unprivileged user can write here.
const FOLDER = '/tmp';

const container = (image: string, files: Files) =>
  new GenericContainer(image)
    .withWorkingDir(FOLDER)
    .withCopyContentToContainer(
      Object.entries(files).map(([path, content]) => ({ content, target: `${FOLDER}/${path}` })),
    );

export const dockerAnswers = (): Promise<boolean> =>
  getContainerRuntimeClient().then(
    () => true,
    () => false,
  );

export const docker: Runtime = {
  async serve(name, args, files) {
    const started = await container(IMAGES[name], files)
      .withCommand(args)
      .withExposedPorts(PORTS[name])
      .withWaitStrategy(Wait.forHttp('/-/ready', PORTS[name]))
      .start();
    return {
      url: `http://${started.getHost()}:${started.getMappedPort(PORTS[name])}`,
      async stop() {
        await started.stop();
      },
    };
  },

  async run(name, args, { files, input = '' }) {
    const started = await container(IMAGES[name], { ...files, stdin: input })
      .withEntrypoint(['sleep'])
      .withCommand(['600'])
      .start();
    try {
      const { exitCode, output } = await started.exec(['sh', '-c', '"$@" < stdin', 'sh', name, ...args]);
      return { code: exitCode, output };
    } finally {
      await started.stop();
    }
  },

  async hostAddress(port) {
    await TestContainers.exposeHostPorts(port);
    return `host.testcontainers.internal:${port}`;
  },
};
