# Serves notebook-agent.js at /agents/notebook, with a process and a folder for each user and context.
agents:
  - name: notebook
    command: [node, notebook-agent.js]
gateway:
  idleSeconds: 60
  maxProcessesPerUser: 4
