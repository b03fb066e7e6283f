jobmanager.rpc.address: flink-jobmanager
jobmanager.memory.process.size: 1600m
blob.server.port: 6124
rest.address: flink-jobmanager
taskmanager.memory.process.size: 7g
taskmanager.numberOfTaskSlots: 4
