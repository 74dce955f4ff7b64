# Install rules. The binary and the plugin are separate components, so that a Telegraf host needs
# no collectd. Nothing goes to /etc: installing switches nothing on.

# collectd loads plugins from one directory only, and the Telegraf samples name /usr/bin/rdmastat.
if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
  set_property(CACHE CMAKE_INSTALL_PREFIX PROPERTY VALUE /usr)
endif()
include(GNUInstallDirs)
set(usual_plugin_dir lib/collectd)
if(CMAKE_INSTALL_LIBDIR STREQUAL "lib64")
  set(usual_plugin_dir lib64/collectd)
endif()
set(COLLECTD_PLUGIN_DIR ${usual_plugin_dir}
    CACHE STRING "collectd's PluginDir, absolute or below the prefix")

# Installs files of conf/ under the same relative paths.
function(install_samples component)
  foreach(sample IN LISTS ARGN)
    get_filename_component(directory ${sample} DIRECTORY)
    install(FILES ${PROJECT_SOURCE_DIR}/conf/${sample}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/rdmastat/${directory} COMPONENT ${component})
  endforeach()
endfunction()

function(install_licence component package)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE RENAME copyright
          DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${package} COMPONENT ${component})
  install(FILES ${PROJECT_SOURCE_DIR}/packaging/NOTICE
          DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${package} COMPONENT ${component})
endfunction()

# Its name is not that of the sample drop-in, whose copy in /etc would take its place.
function(install_drop_in component service)
  install(FILES ${PROJECT_SOURCE_DIR}/packaging/systemd/${service}.service.d/rdmastat-memory.conf
          DESTINATION lib/systemd/system/${service}.service.d COMPONENT ${component})
endfunction()

install(TARGETS rdmastat RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT binary)
install(FILES ${PROJECT_SOURCE_DIR}/man/rdmastat.1
        DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT binary)
install(FILES ${PROJECT_SOURCE_DIR}/tests/fixtures/sample-host.tree
        DESTINATION ${CMAKE_INSTALL_DATADIR}/rdmastat COMPONENT binary)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs
        DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/rdmastat COMPONENT binary)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
        DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/rdmastat COMPONENT binary)
install_licence(binary rdmastat)
install_drop_in(binary telegraf)
install(FILES ${PROJECT_SOURCE_DIR}/packaging/systemd/rdmastat.service
        DESTINATION lib/systemd/system COMPONENT binary)
install(PROGRAMS ${PROJECT_SOURCE_DIR}/conf/slurm/append-to-job-output
                 ${PROJECT_SOURCE_DIR}/conf/slurm/rdmastat-report
                 ${PROJECT_SOURCE_DIR}/conf/slurm/rdmastat-slurm
        DESTINATION ${CMAKE_INSTALL_DATADIR}/rdmastat/slurm COMPONENT binary)
install(PROGRAMS ${PROJECT_SOURCE_DIR}/conf/node-problem-detector/rdmastat-npd
        DESTINATION ${CMAKE_INSTALL_DATADIR}/rdmastat/node-problem-detector COMPONENT binary)
install_samples(binary
  node-problem-detector/daemonset-patch.yaml node-problem-detector/monitor.json
  rdmastat.ini nhc/rdmastat.nhc slurm/find-slurm
  alerts/alertmanager.yml alerts/grafana-telegraf.json alerts/prometheus.json
  grafana/telegraf-fleet.json grafana/telegraf-jobs.json grafana/telegraf-port.json
  grafana/prometheus-fleet.json grafana/prometheus-jobs.json grafana/prometheus-port.json
  influxdb/retention-telegraf.iql
  systemd/rdmastat.service.d/rdmastat.conf systemd/rdmastat.service.d/rdmastat-jobs.conf
  systemd/rdmastat.service.d/rdmastat-lldp.conf systemd/rdmastat.service.d/rdmastat-kernel-log.conf
  systemd/rdmastat.service.d/rdmastat-pods.conf
  systemd/telegraf.service.d/rdmastat.conf systemd/telegraf.service.d/rdmastat-lldp.conf
  systemd/telegraf.service.d/rdmastat-kernel-log.conf
  telegraf/outputs.conf telegraf/rdmastat.conf telegraf/rdmastat-lean.conf
  telegraf/prometheus.conf telegraf/victoriametrics.conf)

if(TARGET rdma_plugin)
  install(TARGETS rdma_plugin LIBRARY DESTINATION ${COLLECTD_PLUGIN_DIR} COMPONENT plugin)
  install(FILES ${PROJECT_SOURCE_DIR}/man/collectd-rdma.5
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man5 COMPONENT plugin)
  install_licence(plugin collectd-rdma)
  install_drop_in(plugin collectd)
  install_samples(plugin
    alerts/grafana-collectd.json collectd/alertmanager.yml
    collectd/network.conf collectd/notify.conf collectd/rdma.conf collectd/rdma-lean.conf
    grafana/collectd-fleet.json grafana/collectd-jobs.json grafana/collectd-port.json
    influxdb/collectd-listener.conf influxdb/retention-collectd.iql
    systemd/collectd.service.d/rdma.conf systemd/collectd.service.d/rdmastat-lldp.conf
    systemd/collectd.service.d/rdmastat-kernel-log.conf)
endif()
