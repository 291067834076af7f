<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v11.dtd">
<nvidia_smi_log>
	<timestamp>Tue Mar  4 09:15:00 2025</timestamp>
	<driver_version>470.57.02</driver_version>
	<cuda_version>11.4</cuda_version>
	<attached_gpus>3</attached_gpus>
	<gpu id="00000000:07:00.0">
		<product_name>NVIDIA A100-SXM4-40GB</product_name>
		<uuid>GPU-0a1b2c3d-0000-4000-8000-00000000b100</uuid>
		<mig_mode><current_mig>Enabled</current_mig></mig_mode>
		<mig_devices>
			<mig_device>
				<index>2</index>
				<gpu_instance_id>9</gpu_instance_id>
				<compute_instance_id>0</compute_instance_id>
				<fb_memory_usage><total>4864 MiB</total></fb_memory_usage>
			</mig_device>
		</mig_devices>
		<pci><pci_device_id>20B010DE</pci_device_id></pci>
		<clocks_throttle_reasons>
			<clocks_throttle_reason_gpu_idle>Not Active</clocks_throttle_reason_gpu_idle>
			<clocks_throttle_reason_sw_power_cap>Active</clocks_throttle_reason_sw_power_cap>
		</clocks_throttle_reasons>
		<remapped_rows>N/A</remapped_rows>
		<power_readings><power_draw>61.50 W</power_draw><power_limit>400.00 W</power_limit></power_readings>
		<processes>
			<process_info>
				<gpu_instance_id>9</gpu_instance_id>
				<compute_instance_id>0</compute_instance_id>
				<pid>77</pid>
				<type>C</type>
				<process_name>/home/ada/serve</process_name>
				<used_memory>300 MiB</used_memory>
			</process_info>
		</processes>
	</gpu>
	<gpu id="00000000:08:00.0">
		<product_name>Tesla P100-PCIE-16GB</product_name>
		<pci><pci_device_id>15F810DE</pci_device_id></pci>
		<ecc_errors><volatile><double_bit><device_memory>2</device_memory><total>2</total></double_bit></volatile></ecc_errors>
		<gpu_reset_status><reset_required>Yes</reset_required></gpu_reset_status>
		<processes>Insufficient Permissions</processes>
	</gpu>
	<gpu id="00000000:09:00.0">
		<product_name>GPU is lost</product_name>
		<temperature><gpu_temp>GPU is lost</gpu_temp></temperature>
	</gpu>
</nvidia_smi_log>
